#include <csignal>
#include <fstream>
#include <thread>

#include <sys/resource.h>

#include "federation/api/json/status.h"
#include "federation/base/files.h"
#include "federation/store/sqlite.h"
#include "federation/store/store_fixture.h"

namespace kubefed::store {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class SqliteStoreTest : public StoreFixture {
 protected:
  void Fill(const std::string& prefix, int count, bool erase = false) {
    Transaction transaction;
    for (int i = 0; i < count; ++i) {
      transaction.writes.push_back({prefix + std::to_string(i)});
      if (!erase) transaction.writes.back().value = std::string(1500, 'v');
    }
    ASSERT_TRUE(Commit(std::move(transaction)));
  }

  [[nodiscard]] std::string AllBytes() const {
    std::string bytes;
    for (const auto& entry : fs::directory_iterator(folder.Path())) bytes += base::ReadFile(entry);
    return bytes;
  }
};

// While it lasts, no file of this process can grow past the limit.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

TEST_F(SqliteStoreTest, NeverTakesAMissingOrEmptyFileForANewStore) {
  fs::resize_file(file, 0);
  EXPECT_THAT([&] { Open(); }, FailsWith("is damaged (the file is empty)"));
  fs::remove(file);
  EXPECT_THAT([&] { Open(); }, FailsWith("is missing"));
  EXPECT_FALSE(fs::exists(file));
}

TEST_F(SqliteStoreTest, RefusesAForeignFileOrAnotherFormat) {
  sqlite::Connection(file).Execute("PRAGMA user_version = 2");
  EXPECT_THAT([&] { Open(); }, FailsWith("has format 2"));
  sqlite::Connection(file).Execute("PRAGMA application_id = 0");
  EXPECT_THAT([&] { Open(); }, FailsWith("not a kubefed store"));
  base::WritePrivateFile(file, "some text that is long enough to be looked at");
  EXPECT_THAT([&] { Open(); }, FailsWith("is damaged"));
}

TEST_F(SqliteStoreTest, NoticesEveryTruncationAndEveryLostPage) {
  Open();
  Fill("key", 30);
  Close();
  const std::string whole = base::ReadFile(file);
  for (size_t offset = 0; offset < whole.size(); offset += 4096) {
    for (const std::string& damaged : {whole.substr(0, offset), whole.substr(0, offset + 3000),
                                       std::string(whole).replace(offset, 4096, 4096, '\0')}) {
      Close();
      std::ofstream(file) << damaged;
      EXPECT_THAT([&] { Open(); }, FailsWith("is damaged")) << "at " << offset;
    }
  }
}

TEST_F(SqliteStoreTest, RefusesASecondWriterAndCreatingOverItself) {
  Open();
  EXPECT_THAT([&] { SqliteStore(loop, file); }, FailsWith("is in use"));
  EXPECT_THAT([&] { AdvanceRevision(file, 9); }, FailsWith("is in use"));
  EXPECT_THAT([&] { ReencryptStore(file, keys); }, FailsWith("is in use"));
  EXPECT_THAT([&] { CreateStore(file); }, FailsWith("already exists"));
  EXPECT_EQ(Put("a", "1"), 2);
}

TEST_F(SqliteStoreTest, RefusesWritesOnAFullDiskAndRecovers) {
  Open();
  Put("before", "1");
  {
    const FullDisk full(1 << 20);
    EXPECT_THAT([&] { Put("large", std::string(2 << 20, 'x')); },
                testing::ThrowsMessage<api::StatusError>(HasSubstr("cannot write to its store")));
  }
  Put("after", "2");
  const Contents want{{"before", {"1", 2}}, {"after", {"2", 3}}};
  EXPECT_EQ(contents, want);
  Open();
  EXPECT_EQ(contents, want);
}

TEST_F(SqliteStoreTest, KeepsWhatItAcknowledgedWhenKilled) {
  EXPECT_EXIT(
      {
        Open();
        Put("a", "1");
        std::raise(SIGKILL);
      },
      testing::KilledBySignal(SIGKILL), "");
  Open();
  EXPECT_EQ(contents, (Contents{{"a", {"1", 2}}}));
}

TEST_F(SqliteStoreTest, FinishesACommitWhoseCallerLeft) {
  Open();
  EXPECT_FALSE(store->Commit({.writes = {{"a", "1"}}}).Done());
  Put("b", "2");
  EXPECT_EQ(contents, (Contents{{"a", {"1", 2}}, {"b", {"2", 3}}}));
}

TEST_F(SqliteStoreTest, StaysTheSameSizeUnderChurn) {
  Open();
  const auto churn = [&](int first_round) {
    for (int round = first_round; round < first_round + 30; ++round) {
      Fill(std::to_string(round) + "/", 400);
      Fill(std::to_string(round) + "/", 400, true);
    }
    return fs::file_size(file) + fs::file_size(file.string() + "-wal");
  };
  const auto settled = churn(100);
  EXPECT_LE(churn(200), settled + settled / 5);
}

TEST_F(SqliteStoreTest, KeepsValuesOffTheDiskAndFilesPrivate) {
  Open();
  Put("secrets/a", "hunter2");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(AllBytes(), testing::AllOf(HasSubstr("secrets/a"), Not(HasSubstr("hunter2"))));
}

TEST_F(SqliteStoreTest, StopsAtAWrongKey) {
  Open();
  Put("a", "1");
  keys = Keyring::Generate();
  EXPECT_THAT([&] { Open(); }, FailsWith("wrong encryption key"));
}

TEST_F(SqliteStoreTest, BacksUpOneStateWhileWritesGoOn) {
  Open();
  const fs::path copy = folder.Path() / "it's a copy";
  Commit({.writes = {{"a", "first"}, {"b", "first"}}});
  for (int i = 0; i < 2000; ++i) std::ignore = store->Commit({.writes = {{"a", "next"}, {"b", "next"}}});
  const Revision revision = BackUpStore(file, copy);
  EXPECT_THAT([&] { BackUpStore(file, copy); }, FailsWith("already exists"));
  EXPECT_EQ(VerifyStore(copy, keys), 2);
  file = copy;
  EXPECT_EQ(Open(), revision);
  EXPECT_EQ(contents.at("a"), contents.at("b"));
  EXPECT_EQ(contents.at("a").second, revision);
}

TEST_F(SqliteStoreTest, AdvancesOnlyTheCounterAndOnlyForward) {
  Open();
  Put("a", "1");
  Close();
  AdvanceRevision(file, 1000);
  AdvanceRevision(file, 10);
  EXPECT_EQ(Open(), 1000);
  EXPECT_EQ(contents, (Contents{{"a", {"1", 2}}}));
}

TEST_F(SqliteStoreTest, ReencryptsEverythingAndKeepsRevisions) {
  Open();
  Fill("kept", 50);
  Fill("deleted", 50);
  Fill("deleted", 50, true);
  const Contents before = contents;
  Close();
  const std::string old_key_id = keys.Encrypt("", "").substr(0, 8);
  EXPECT_THAT([&] { ReencryptStore(file, Keyring::Generate()); }, FailsWith("wrong encryption key"));
  keys = keys.WithNewKey();
  EXPECT_EQ(ReencryptStore(file, keys), 50);
  EXPECT_EQ(AllBytes().find(old_key_id), std::string::npos);
  keys = keys.WithoutOldKeys();
  Open();
  EXPECT_TRUE(contents == before);
}

TEST_F(SqliteStoreTest, GivesTheSpaceBackAfterAMassDelete) {
  Open();
  Fill("kept", 10);
  Fill("key", 3000);
  Fill("key", 3000, true);
  for (int i = 0; i < 200 && AllBytes().size() > 300'000; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_LT(AllBytes().size(), 300'000);
  EXPECT_TRUE(Commit({.writes = {{"after", "1"}}}));
}

}  // namespace
}  // namespace kubefed::store
