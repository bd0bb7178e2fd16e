#include <csignal>
#include <thread>

#include "e2e/membership.h"
#include "federation/api/json/yaml.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string ValueIn(ApiClient& server, const std::string& name) {
  return std::string(api::StringAt(server.Get(MapPath(name)), {"data", "value"}));
}

int64_t RevisionOf(const api::Json& object) {
  return std::stoll(std::string(api::StringAt(object, {"metadata", "resourceVersion"})));
}

class Backup : public MembershipTest {
 protected:
  api::Json Set(const std::string& name, const std::string& value) {
    return fed.Hub().Apply(MapPath(name), api::ParseYaml(MapManifest(name, value)));
  }

  const std::string file = fed.Home() / "backup";
};

TEST_F(Backup, RestoreStartsPausedAndThenHoldsWhatIsNewerThanTheBackup) {
  fed.Kubefed({"join", "oslo"});
  const api::Json backed_up = Set("edited", "old");
  fed.Kubefed({"backup", file});
  Set("edited", "new");
  const api::Json lost = Set("added", "new");
  Eventually("the member is up to date",
             [&] { return ValueIn(oslo.Api(), "edited") == "new" && oslo.Api().Has(MapPath("added")); });

  EXPECT_THAT(Refusal({"restore", file}), HasSubstr("--replace"));
  EXPECT_THAT(Refusal({"restore", file, "--data-dir", fed.Home() / "second"}), HasSubstr("is running on"));
  fed.Kubefed({"restore", file, "--replace", "--no-start"});
  fed.StartHub();
  EXPECT_TRUE(Cluster().paused);
  EXPECT_EQ(fed.Hub().Get(MapPath("edited")), backed_up);
  EXPECT_GT(RevisionOf(Set("after", "new")), RevisionOf(lost));

  fed.Kubefed({"resume", "oslo"});
  Eventually("syncing goes on", [&] { return oslo.Api().Has(MapPath("after")); });
  Consistently("newer copies stay",
               [&] { return ValueIn(oslo.Api(), "edited") == "new" && oslo.Api().Has(MapPath("added")); });
  Set("edited", "confirmed");
  Eventually("a new write goes through", [&] { return ValueIn(oslo.Api(), "edited") == "confirmed"; });
}

TEST_F(Backup, IsConsistentUnderWritesAndMovesTheHubToAnotherMachine) {
  fed.Kubefed({"join", "oslo"});
  Set("first", "0");
  Set("second", "0");
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      for (int value = 1; !stop.stop_requested(); ++value)
        for (const char* name : {"first", "second"}) Set(name, std::to_string(value));
    });
    base::WritePrivateFile(file, fed.Kubefed({"backup", "-"}));
  }
  fed.Kubefed({"destroy", fed.Name(), "--keep-members"});

  Workstation other;
  other.Run({"kubefed", "restore", file});
  ApiClient hub(other.EndpointOf(fed.Name()));
  EXPECT_THAT(std::stoi(ValueIn(hub, "first")) - std::stoi(ValueIn(hub, "second")), testing::AnyOf(0, 1));
  other.Run({"kubefed", "resume", "oslo"});
  const std::string path = hub.CreateAll(MapManifest("moved"));
  Eventually("the new hub syncs", [&] { return oslo.Api().Has(path); });
}

TEST_F(Backup, ADamagedOneReplacesNothing) {
  fed.Kubefed({"backup", file});
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(Refusal({"backup", file}), HasSubstr("exists"));
  Set("later", "1");
  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_THAT(Refusal({"restore", file, "--replace"}), HasSubstr("damaged or cut short"));
  EXPECT_THAT(Refusal({"restore", fed.KubeconfigPath(), "--replace"}), HasSubstr("is not a backup"));
  EXPECT_TRUE(fed.Hub().Has(MapPath("later")));
}

TEST_F(Backup, ReplacesItsOwnFolderThoughTheSettingsAreDamagedOrGone) {
  Set("kept", "1");
  fed.Kubefed({"backup", file});
  fed.StopHub();
  const fs::path settings = fed.DataDir() / "federation.json";
  const Arguments restore = {"restore", file, "--replace", "--no-start"};
  base::WritePrivateFile(settings, R"({"format": 2})");
  EXPECT_THAT(Refusal(restore), HasSubstr("has format 2"));
  for (const char* damage : {"", "{\"name\": ", R"({"format": 1})"}) {
    base::WritePrivateFile(settings, damage);
    EXPECT_THAT(Refusal({"restore", file}), HasSubstr("--replace"));
    fed.Kubefed(restore);
  }
  fs::remove(settings);
  fed.Kubefed(restore);
  fed.StartHub();
  EXPECT_EQ(ValueIn(fed.Hub(), "kept"), "1");

  fed.StopHub();
  const fs::path other = fed.Home() / "other";
  fed.Kubefed({"init", "other", "--no-start", "--data-dir", other});
  base::WritePrivateFile(other / "federation.json", "");
  EXPECT_THAT(Refusal({"restore", file, "--replace", "--data-dir", other}), HasSubstr("is damaged"));
}

TEST_F(Backup, RotateKeyWorksOnARunningOrStoppedHubAndOldBackupsStillRestore) {
  const fs::path keys = fed.DataDir() / "encryption.keys";
  Set("kept", "1");
  fed.Kubefed({"backup", file});
  const std::string first_key = base::ReadFile(keys);
  const pid_t process = fed.HubPid();
  fed.Kubefed({"rotate-key"});
  EXPECT_EQ(kill(process, 0), 0);
  EXPECT_EQ(ValueIn(fed.Hub(), "kept"), "1");
  const std::string second_key = base::ReadFile(keys);
  EXPECT_THAT(second_key, testing::Not(HasSubstr(first_key)));

  fed.StopHub();
  fed.Kubefed({"rotate-key"});
  const std::string third_key = base::ReadFile(keys);
  base::WritePrivateFile(keys, second_key);
  EXPECT_THAT(Refusal({"serve"}), HasSubstr("wrong encryption key"));

  // As a rotation leaves it that was killed after its first step.
  base::WritePrivateFile(keys, first_key + third_key);
  fed.StartHub();
  EXPECT_EQ(base::ReadFile(keys), first_key);
  EXPECT_EQ(ValueIn(fed.Hub(), "kept"), "1");

  fed.Kubefed({"rotate-key"});
  fed.Kubefed({"restore", file, "--replace", "--no-start"});
  fed.StartHub();
  EXPECT_EQ(ValueIn(fed.Hub(), "kept"), "1");
}

}  // namespace
}  // namespace kubefed::e2e
