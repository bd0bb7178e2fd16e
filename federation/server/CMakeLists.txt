kubefed_folder(server kubefed_registry Boost::url OpenSSL::SSL)
