kubefed_folder(api kubefed_api_patch)
add_subdirectory(json)
add_subdirectory(schema)
add_subdirectory(patch)
