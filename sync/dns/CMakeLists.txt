kubefed_folder(dns kubefed_sync)
