kubefed_folder(cli kubefed_server kubefed_sync CLI11::CLI11)
