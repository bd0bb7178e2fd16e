kubefed_folder(api kubefed_base kubefed_selectors ${YAML_LIBRARY})
