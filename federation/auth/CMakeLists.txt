kubefed_folder(auth kubefed_api)
