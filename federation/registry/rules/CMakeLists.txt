kubefed_folder(registry_rules kubefed_auth Boost::url)
