kubefed_folder(server_http kubefed_registry_rules Boost::url OpenSSL::SSL)
