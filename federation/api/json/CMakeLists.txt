kubefed_folder(api_json kubefed_base ${YAML_LIBRARY})
