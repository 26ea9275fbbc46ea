# cmake -DFROM=URL -DSHA256=SUM -DTO=FOLDER -P unpack-deb.cmake

file(DOWNLOAD ${FROM} ${TO}/package.deb EXPECTED_HASH SHA256=${SHA256})
file(ARCHIVE_EXTRACT INPUT ${TO}/package.deb DESTINATION ${TO} PATTERNS data.tar.xz)
file(ARCHIVE_EXTRACT INPUT ${TO}/data.tar.xz DESTINATION ${TO})
file(REMOVE ${TO}/package.deb ${TO}/data.tar.xz)
