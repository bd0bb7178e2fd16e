kubefed_folder(store kubefed_api SQLite::SQLite3)
