"""The vocabulary of Prophesee's EVT3: 16-bit words, with the type in the top four bits."""

ADDR_Y = 0x0
ADDR_X = 0x2
VECT_BASE_X = 0x3
VECT_12 = 0x4
VECT_8 = 0x5
TIME_LOW = 0x6
TIME_HIGH = 0x8
UNKNOWN_TYPES = sum(1 << kind for kind in (0x1, 0x9, 0xB, 0xC, 0xD))  # the rest are triggers and status

HIGHS_PER_WRAP = 1 << 12
WRAP_US = HIGHS_PER_WRAP << 12  # whoever joins a stream cannot know how often its clock has wrapped
MAX_SIDE = 1 << 11
