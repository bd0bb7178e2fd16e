kubefed_folder(base Boost::json OpenSSL::Crypto Threads::Threads ZLIB::ZLIB fmt)
