#include <unistd.h>

#include "e2e/membership.h"
#include "federation/api/json/yaml.h"
#include "federation/base/files.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {
namespace {

namespace fs = std::filesystem;

class Install : public testing::Test {
 protected:
  Install() { fs::permissions(Root(), fs::perms::all); }

  [[nodiscard]] const fs::path& Root() const { return root.Path(); }

  // Debian 12 has only the C++ runtime of GCC 12, and this machine also has a newer one, which would hide
  // that.
  void ExpectNeedsNoCppRuntime(const fs::path& program) {
    const std::string loaded = machine.Run({"ldd", program});
    EXPECT_THAT(loaded, testing::HasSubstr("libcurl"));
    EXPECT_THAT(loaded, testing::Not(testing::ContainsRegex("libstdc|libgcc_s|not found")));
    EXPECT_THAT(machine.Run({"readelf", "--dynamic", program}),
                testing::Not(testing::ContainsRegex("R(UN)?PATH")));
  }

  // Runs the main job with what is installed under `prefix`, as a user who is not root.
  void ExpectWorks(const fs::path& prefix) {
    for (const char* file :
         {"share/bash-completion/completions/kubefed", "share/zsh/vendor-completions/_kubefed",
          "lib/systemd/system/kubefed@.service", "share/doc/kubefed/install.md"})
      EXPECT_GT(fs::file_size(prefix / file), 0) << file;
    ExpectNeedsNoCppRuntime(prefix / "bin/kubefed");
    Member& oslo = *SharedMembers(1).front();
    const fs::path members = Root() / "members";
    base::WritePrivateFile(members, api::ToYaml(client::KubeconfigOf({"oslo", oslo.Endpoint()})));
    fs::permissions(members, fs::perms::others_read, fs::perm_options::add);
    const fs::path own = Root() / "config";
    const auto kubefed = [&](const Arguments& arguments) {
      Arguments command{"env",
                        "-i",
                        "-C",
                        "/",
                        "LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu",
                        "HOME=" + Root().string(),
                        fmt::format("KUBECONFIG={}:{}", own.string(), members.string()),
                        prefix / "bin/kubefed"};
      if (geteuid() == 0)
        command.insert(command.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
      command.insert(command.end(), arguments.begin(), arguments.end());
      machine.Run(command);
    };
    kubefed({"init", "fleet", "--kubeconfig", own});
    kubefed({"join", "oslo"});
    machine.Run(
        {"kubectl", "--kubeconfig", own, "create", "secret", "generic", "token", "--from-literal=a=b"});
    Eventually("the copy arrives",
               [&] { return oslo.Api().Has("/api/v1/namespaces/default/secrets/token"); });
    kubefed({"destroy", "fleet"});
  }

  const fs::path build = BuiltPrograms().parent_path();
  // Not in the scratch folder, which only we can enter.
  const base::TempDirectory root;
  Workstation machine;
};

TEST_F(Install, WithCMake) {
  machine.Run({"cmake", "--install", build, "--prefix", Root() / "local"});
  ExpectWorks(Root() / "local");
}

TEST_F(Install, FromThePackages) {
  machine.Run({"cpack", "--config", build / "CPackConfig.cmake", "-B", Root()});
  machine.Run(
      {"sh", "-ec",
       R"(cd "$0"; dpkg-deb -x kubefed_*.deb deb; mkdir tar; tar -xzf kubefed-*.tar.gz -C tar --strip-components=1)",
       Root()});
  EXPECT_THAT(machine.Run({"sh", "-c", R"(dpkg-deb -f "$0"/kubefed_*.deb Depends)", Root()}),
              testing::HasSubstr("libcurl"));
  ExpectWorks(Root() / "deb/usr");
  ExpectWorks(Root() / "tar");
}

}  // namespace
}  // namespace kubefed::e2e
