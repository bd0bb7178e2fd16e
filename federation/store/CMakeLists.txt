kubefed_folder(store kubefed_client SQLite::SQLite3)
