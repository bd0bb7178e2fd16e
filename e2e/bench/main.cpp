#include <filesystem>
#include <fstream>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <sys/resource.h>

#include "e2e/bench/rows.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {
namespace {

const std::map<std::string, void (*)(const Trial&)> kRows{{"fanout", MeasureFanOut},
                                                          {"shapes", MeasureShapes},
                                                          {"far", MeasureFarMembers},
                                                          {"urgent", MeasureUrgentEdits},
                                                          {"tools", MeasureTools},
                                                          {"join", MeasureJoin},
                                                          {"api", MeasureApi},
                                                          {"fleet", MeasureLargeFleet},
                                                          {"restart", MeasureRestart},
                                                          {"status", MeasureStatusChurn},
                                                          {"churn", MeasureChurn},
                                                          {"plan", MeasurePlan},
                                                          {"dashboard", MeasureDashboard},
                                                          {"etcd-fanout", MeasureFanOutOnEtcd},
                                                          {"etcd-api", MeasureApiOnEtcd}};
// All but the hour of churn.
const std::vector<std::string> kAllRows{"fanout",  "urgent", "api",         "shapes",  "far",
                                        "tools",   "join",   "plan",        "fleet",   "dashboard",
                                        "restart", "status", "etcd-fanout", "etcd-api"};

struct Options {
  std::vector<std::string> rows;
  int repeats = 3;
  bool quick = false;
  size_t shrink = 1;
  std::filesystem::path output = BuiltPrograms().parent_path() / "bench";
  std::string hub_context;
  std::vector<std::string> member_contexts;
  Pids hub_processes;
  Pids member_processes;
};

void MeasureOtherHub(const Options& options, const Trial& trial) {
  const auto kubeconfig = client::Kubeconfig::Load();
  Fleet fleet{.hub = Server(kubeconfig.Resolve(options.hub_context)),
              .hub_processes = options.hub_processes,
              .member_processes = options.member_processes};
  for (const std::string& context : options.member_contexts)
    fleet.members.emplace_back(kubeconfig.Resolve(context));
  MeasureFanOutOf(fleet, trial);
}

void Save(const Report& report, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "performance.md") << report.Markdown();
  std::ofstream(folder / "performance.json") << api::SerializeIndented(report.Json()) << '\n';
  std::ofstream(folder / "performance.svg") << report.Svg();
}

// A row that fails does not cost the others their figures. Returns whether all ran.
bool Measure(const Options& options) {
  Report report;
  bool all_ran = true;
  for (const std::string& row : options.rows) {
    try {
      for (int repeat = 0; repeat < options.repeats; ++repeat) {
        const Trial trial{report, options.quick, repeat, options.shrink};
        const double seconds = Timed(
            [&] { options.hub_context.empty() ? kRows.at(row)(trial) : MeasureOtherHub(options, trial); });
        std::cerr << fmt::format("{}: repeat {} of {} took {:.0f} s\n", row, repeat + 1, options.repeats,
                                 seconds);
        Save(report, options.output);
      }
    } catch (const std::exception& error) {
      std::cerr << row << " failed: " << error.what() << '\n';
      all_ran = false;
    }
  }
  std::cout << report.Markdown();
  std::cerr << "The table, the samples and the chart are in " << options.output.string() << '\n';
  return all_ran;
}

int Main(int count, char** words) {
  Options options{.rows = {"fanout"}};
  CLI::App app("Measures the hub beside its baselines. docs/performance.md gives the method.");
  auto* rows = app.add_option("ROW", options.rows, "What to measure")
                   ->check(CLI::IsMember(kRows))
                   ->capture_default_str();
  auto* all =
      app.add_flag_callback("--all", [&] { options.rows = kAllRows; }, "Every row but churn")->excludes(rows);
  app.add_option("--repeats", options.repeats, "Runs to take the median of")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--quick", options.quick, "A fiftieth of each size: shows that it runs, not how fast");
  app.add_option("--shrink", options.shrink, "Divide each size by this, for a shorter run to profile")
      ->check(CLI::Range(1, 50));
  app.add_option("--output", options.output, "Folder for the table, the samples and the chart");
  auto* hub = app.add_option("--hub-context", options.hub_context,
                             "Time the fan-out of a hub that is already running")
                  ->excludes(rows, all);
  for (CLI::Option* option :
       {app.add_option("--member-contexts", options.member_contexts, "Its members"),
        app.add_option("--hub-pids", options.hub_processes, "All its processes"),
        app.add_option("--member-pids", options.member_processes, "Its members' API servers")}) {
    hub->needs(option->delimiter(',')->needs(hub));
  }
  CLI11_PARSE(app, count, words);

  // A large fleet takes thousands of sockets.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return Measure(options) ? 0 : 1;
}

}  // namespace
}  // namespace kubefed::e2e

int main(int count, char** words) try {
  return kubefed::e2e::Main(count, words);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
