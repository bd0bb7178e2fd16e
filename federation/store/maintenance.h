#pragma once

#include <filesystem>

#include "federation/store/keyring.h"
#include "federation/store/store.h"

// Work on a SQLite store's file. All of it throws std::runtime_error with a message for the user.
namespace kubefed::store {

// The only way to an empty store. Refuses a file that exists.
void CreateStore(const std::filesystem::path& file);

// Copies one consistent state into a new private file, which is itself a store. The hub may be running.
// Returns the copy's revision.
Revision BackUpStore(const std::filesystem::path& file, const std::filesystem::path& copy);

// The rest is refused while a hub has the store.

// Reads every entry, and returns how many there are. Throws wherever a hub's start would.
size_t VerifyStore(const std::filesystem::path& file, const Keyring& keys);

// Moves the counter to `at_least`, never back; entries keep their revisions. After a restore this keeps
// new writes from reusing lost revisions: the microseconds since 1970 are beyond any of those.
void AdvanceRevision(const std::filesystem::path& file, Revision at_least);

// Encrypts every entry under the first key, in one transaction; entries keep their revisions. Save the
// keyring with both keys before, and without the old one after, so that a crash leaves the store readable.
size_t ReencryptStore(const std::filesystem::path& file, const Keyring& keys);

}  // namespace kubefed::store
