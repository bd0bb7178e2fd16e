kubefed_folder(registry kubefed_auth kubefed_store Boost::url)
