kubefed_folder(base Boost::headers OpenSSL::Crypto Threads::Threads fmt::fmt spdlog::spdlog)
