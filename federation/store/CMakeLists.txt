kubefed_folder(store kubefed_client SQLite3::SQLite3)
