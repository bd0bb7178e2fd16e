kubefed_folder(selectors Boost::json fmt)
