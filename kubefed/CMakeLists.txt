add_subdirectory(hub)
add_subdirectory(cli)
add_subdirectory(membership)
add_subdirectory(install)
add_subdirectory(dashboard)
add_subdirectory(commands)

add_executable(kubefed main.cpp)
target_link_libraries(kubefed PRIVATE kubefed_commands CLI11::CLI11 ${ALLOCATOR})
# Debian 12's own C++ runtime is older than the compiler's, so the program carries the parts that it uses.
if(NOT KUBEFED_SANITIZE)
  target_link_options(kubefed PRIVATE -static-libstdc++ -static-libgcc)
endif()
# The program writes its own completions, so they always match its flags.
add_custom_command(TARGET kubefed POST_BUILD
                   COMMAND kubefed completion bash > completion.bash
                   COMMAND kubefed completion zsh > completion.zsh)
