#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "federation/base/environment.h"
#include "federation/base/log.h"
#include "kubefed/commands/commands.h"
#include "kubefed/commands/rotate_key.h"
#include "kubefed/hub/hub.h"
#include "kubefed/install/etcd_setup.h"
#include "kubefed/install/local_hub.h"
#include "kubefed/install/log_rotation.h"

namespace kubefed::cli {
namespace {

struct ServeOptions {
  std::string data_dir;
  std::string listen;
  std::string seed;
  std::string advertise_address;
  std::string log_format = "text";
};

std::atomic<bool> answering = false;
std::atomic<bool> reload_wanted = false;

// The hub drains as it does for any stop, and Serve starts it again.
void OnReloadSignal(int /*signal*/) {
  reload_wanted = true;
  if (answering.exchange(false)) kill(getpid(), SIGTERM);
}

// systemd's notification protocol: one datagram to the socket that it names.
void NotifyServiceManager(std::string_view state) {
  std::string path = base::Environment("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  if (path.front() == '@') path.front() = '\0';
  path.copy(address.sun_path, path.size());
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sendto(descriptor, state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + path.size()) < 0)
    base::LogWarning("cannot notify the service manager");
  close(descriptor);
}

void PrepareProcess() {
  umask(S_IRWXG | S_IRWXO);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(kReloadSignal, OnReloadSignal);
  // Each member takes a few descriptors, and the usual limit is 1,024.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// A pod's volume starts empty. Its Secret says which federation it is, and stays the source of the settings.
void Plant(base::EventLoop& loop, const std::filesystem::path& seed, const DataFolder& folder) {
  const Identity identity = Identity::ReadFrom(seed);
  if (!folder.HoldsFederation()) {
    if (identity.Config().OnEtcd()) CreateInEtcd(loop, identity);
    folder.Create(identity);
  }
  if (folder.FindConfig()->uid != identity.Config().uid)
    throw std::runtime_error(
        fmt::format("{} holds another federation than {}", folder.Path().string(), seed.string()));
  folder.SaveSettings(identity);
}

std::optional<ReplicaSettings> ReplicaSettingsOf(const Identity& identity, const Address& listen,
                                                 std::string host) {
  if (!identity.Config().OnEtcd()) return std::nullopt;
  if (host.empty() && !listen.IsWildcard()) host = listen.host;
  if (host.empty()) {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    host = name.data();
  }
  return ReplicaSettings{.etcd = identity.EtcdAccess(),
                         .prefix = identity.Config().etcd_prefix,
                         .advertised_host = host,
                         .authority = identity.Authority()};
}

HubSettings SettingsOf(const DataFolder& folder, const Address& listen, const std::string& advertised_host,
                       const base::Clock& clock) {
  const Identity identity = folder.Read();
  const FederationConfig config = identity.Config();
  std::vector<std::string> hosts = config.hosts;
  hosts.insert(hosts.end(), {"localhost", "127.0.0.1", "::1"});
  if (!listen.IsWildcard() && std::ranges::count(hosts, listen.host) == 0) hosts.push_back(listen.host);
  return {
      .federation_name = config.name,
      .federation_uid = config.uid,
      .listen_host = listen.host,
      .listen_port = static_cast<uint16_t>(listen.port),
      .store_path = folder.Store(),
      .replica = ReplicaSettingsOf(identity, listen, advertised_host),
      .audit_log_path = config.OnEtcd() && listen.ToString() != config.listen ? folder.AuditLog(listen.port)
                                                                              : folder.AuditLog(),
      .authority_certificate = identity.Authority().certificate,
      .issue_serving_certificate =
          [authority = identity.Authority(), hosts, config, &clock] {
            return auth::IssueServerCertificate(authority, hosts, config.CertificateValidity(clock.Today()));
          },
      .encryption_keys = identity.EncryptionKeys(),
      .token_signing_key = identity.TokenKey(),
      .digest_key = identity.DigestKey(),
      .dns = config.dns,
  };
}

void Serve(Session& session, const ServeOptions& options) {
  if (options.log_format == "json") base::LogAsJson();
  PrepareProcess();
  const DataFolder folder = FindDataFolder(session, options.data_dir);
  if (!options.seed.empty()) Plant(session.loop, options.seed, folder);
  if (!options.advertise_address.empty()) CheckHost(options.advertise_address);
  const FederationConfig config = folder.Read().Config();
  Address listen = ParseAddress(options.listen.empty() ? config.listen : options.listen);
  const auto lock = folder.Lock(config.OnEtcd());
  const std::jthread rotating = KeepRotatingLog(folder);
  for (bool again = true; again;) {
    FinishKeyRotation(folder);
    const HubEnd end =
        ServeHub(SettingsOf(folder, listen, options.advertise_address, session.loop), [&](uint16_t port) {
          listen.port = port;
          base::LogInfo("federation {} is ready at {}", config.name, listen.Url());
          NotifyServiceManager("READY=1");
          answering = true;
          if (reload_wanted) OnReloadSignal(kReloadSignal);
        });
    answering = false;
    again = reload_wanted.exchange(false) || end == HubEnd::kStartAgain;
  }
}

}  // namespace

Command ServeCommand() {
  auto options = std::make_shared<ServeOptions>();
  return {
      .name = "serve",
      .summary = "Run the hub in the foreground",
      .details = "It logs to stderr. On SIGTERM or Ctrl-C it lets the requests under way finish.",
      .examples = {"kubefed init fleet --data-dir /srv/fleet --no-start",
                   "kubefed serve --data-dir /srv/fleet"},
      .options = {DataDirFlag(options->data_dir),
                  {"--listen", &options->listen, "HOST:PORT for this run, in place of what init recorded"},
                  {"--advertise-address", &options->advertise_address,
                   "On etcd: the host at which other replicas reach this one (default: that of --listen, or "
                   "the machine's name)"},
                  {"--log-format",
                   &options->log_format,
                   "How to write each line of the log",
                   false,
                   {"text", "json"}},
                  {"--seed", &options->seed,
                   "In a pod: the mounted Secret from which to fill an empty data folder"}},
      .run = [options](Session& session) { Serve(session, *options); },
  };
}

Command StopCommand() {
  auto data_dir = std::make_shared<std::string>();
  return {
      .name = "stop",
      .summary = "Stop the hub that runs on this machine",
      .details = "Its data, and the copies in its members, stay. `kubefed init NAME` starts it again.",
      .examples = {"kubefed stop", "kubefed stop --data-dir /srv/fleet"},
      .options = {DataDirFlag(*data_dir)},
      .run =
          [data_dir](Session& session) {
            const DataFolder folder = FindDataFolder(session, *data_dir);
            if (!folder.FindConfig())
              throw std::runtime_error(folder.Path().string() + " holds no federation");
            RunSteps(session, {StopHub(session, folder)});
          },
  };
}

}  // namespace kubefed::cli
