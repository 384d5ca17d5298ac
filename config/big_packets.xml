<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default 512 KB of shared memory loses large event packets. Start their PUBLISHER, the camera's driver,
     with this file in FASTRTPS_DEFAULT_PROFILES_FILE on Jazzy, or in FASTDDS_DEFAULT_PROFILES_FILE from Kilted on. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="big_packets" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shm</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
