kubefed_folder(dashboard kubefed_membership kubefed_server_http)

# The dashboard's files are built into the program.
file(GLOB page_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/static static/*)
foreach(name IN LISTS page_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS static/${name})
  file(READ static/${name} content)
  string(APPEND page_entries "{\"/${name}\", R\"file(${content})file\"},\n")
endforeach()
file(CONFIGURE OUTPUT dashboard_files.inc CONTENT "@page_entries@" @ONLY)
set_source_files_properties(dashboard.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
