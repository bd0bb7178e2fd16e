kubefed_folder(cli kubefed_server kubefed_sync kubefed_dns CLI11::CLI11)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS KUBEFED_VERSION="v${PROJECT_VERSION}")

# The dashboard's files are built into the program.
file(GLOB page_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/dashboard dashboard/*)
foreach(name IN LISTS page_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dashboard/${name})
  file(READ dashboard/${name} content)
  string(APPEND page_entries "{\"/${name}\", R\"file(${content})file\"},\n")
endforeach()
file(CONFIGURE OUTPUT dashboard_files.inc CONTENT "@page_entries@" @ONLY)
set_source_files_properties(dashboard.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(kubefed main.cpp)
target_link_libraries(kubefed PRIVATE kubefed_cli ${ALLOCATOR})
# Debian 12's own C++ runtime is older than the compiler's, so the program carries the parts that it uses.
if(NOT KUBEFED_SANITIZE)
  target_link_options(kubefed PRIVATE -static-libstdc++ -static-libgcc)
endif()
# The program writes its own completions, so they always match its flags.
add_custom_command(TARGET kubefed POST_BUILD
                   COMMAND kubefed completion bash > completion.bash
                   COMMAND kubefed completion zsh > completion.zsh)
