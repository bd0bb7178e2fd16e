include(GNUInstallDirs)

install(TARGETS kubefed)
install(FILES ${PROJECT_BINARY_DIR}/kubefed/completion.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME kubefed)
install(FILES ${PROJECT_BINARY_DIR}/kubefed/completion.zsh
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _kubefed)
install(FILES kubefed@.service DESTINATION lib/systemd/system)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The kubefed project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Makes many Kubernetes clusters look like one")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A federation control plane and its command line, in one program.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME kubefed-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
