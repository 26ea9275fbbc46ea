# The programs that the Python package carries. They need only libc, and are installed only as the
# component "wheel".

add_custom_target(wheel_programs DEPENDS tinyc_standalone tinyc-run)
install(PROGRAMS $<TARGET_FILE:tinyc_standalone> $<TARGET_FILE:tinyc-run> DESTINATION tinyc/bin
  COMPONENT wheel EXCLUDE_FROM_ALL)
