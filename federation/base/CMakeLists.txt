kubefed_folder(base Boost::json OpenSSL::Crypto Threads::Threads fmt)
