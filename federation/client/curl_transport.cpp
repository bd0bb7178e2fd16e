#include "federation/client/curl_transport.h"

#include <array>
#include <deque>
#include <map>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "federation/client/curl_options.h"

namespace kubefed::client {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;

class Pool;

// One request, from Send to its reply. It lives in the frame of Send, so cancelling that ends it.
struct Exchange {
  Exchange(Pool& owner, Request sent) : pool(owner), request(std::move(sent)) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  // Suspends until the pool has news of this exchange.
  auto News() {
    struct Awaiter : std::suspend_always {
      void await_suspend(std::coroutine_handle<> handle) const { *waiter = handle; }
      std::coroutine_handle<>* waiter;
    };
    return Awaiter{{}, &waiter};
  }

  Pool& pool;
  Request request;
  Response response;
  CURL* easy = nullptr;
  CurlList headers{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> curl_error{};
  std::string own_error;  // Why one of our callbacks ended the transfer.
  std::coroutine_handle<> waiter;
  bool sent = false;
  bool streaming = false;
  bool unread = false;  // Request::on_data is owed a call.
  bool has_news = false;
  bool finished = false;
};

// A socket of libcurl's, which Asio only watches.
struct Socket {
  Socket(asio::io_context& io, curl_socket_t number) : descriptor(io, number) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  int wanted = 0;  // Both are CURL_POLL_IN and CURL_POLL_OUT bits.
  int awaited = 0;
};

// A multi handle, and so a set of connections. libcurl's callbacks only take notes: coroutines are resumed
// by Dispatch, after libcurl has returned, so that they are free to start and cancel requests.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(base::EventLoop& loop, const Endpoint& endpoint)
      : loop_(loop), options_(endpoint), timer_(loop.Io()), multi_(curl_multi_init()) {
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &Pool::OnSocket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &Pool::OnTimer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_MAX_TOTAL_CONNECTIONS, kMaxConnections);
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kMaxConnections);
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { curl_multi_cleanup(multi_); }

  base::Task<Response> Send(Request request) {
    Exchange exchange(*this, std::move(request));
    const base::Task<> deadline = Expire(exchange);
    queued_.push_back(&exchange);
    StartQueued();
    ScheduleNextTurn();
    do {
      co_await exchange.News();
      if (std::exchange(exchange.unread, false))
        exchange.request.on_data(std::exchange(exchange.response.body, {}));
    } while (!exchange.finished || exchange.unread);
    if (!exchange.own_error.empty()) exchange.response = Response{.body = exchange.own_error};
    co_return std::move(exchange.response);
  }

  void Forget(Exchange& exchange) {
    if (exchange.has_news) std::erase(news_, &exchange);
    if (exchange.finished) return;
    Detach(exchange);
    ScheduleNextTurn();
  }

 private:
  base::Task<> Expire(Exchange& exchange) {
    co_await loop_.Sleep(exchange.request.timeout);
    if (exchange.finished) co_return;
    const std::chrono::duration<double> waited = exchange.request.timeout;
    Finish(exchange, fmt::format("timed out after {:.3g} s", waited.count()));
    ScheduleNextTurn();
  }

  // One exchange at a time looks for a connection. Left to itself, libcurl answers a burst that overflows
  // one HTTP/2 connection by opening another for each request.
  void StartQueued() {
    while (connecting_ == nullptr && !queued_.empty()) {
      Exchange& exchange = *queued_.front();
      queued_.pop_front();
      Start(exchange);
    }
  }

  void Start(Exchange& exchange) {
    if (!options_.Problem().empty()) return Finish(exchange, options_.Problem());
    CURL* easy = exchange.easy = curl_easy_init();
    exchange.headers = options_.Apply(easy, exchange.request);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, &exchange);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange.curl_error.data());
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &Pool::OnConnected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &Pool::OnHeader);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &Pool::OnBody);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &exchange);
    if (const CURLMcode code = curl_multi_add_handle(multi_, easy); code != CURLM_OK)
      return Finish(exchange, curl_multi_strerror(code));
    connecting_ = &exchange;
    Drive(CURL_SOCKET_TIMEOUT, 0);
  }

  void Drive(curl_socket_t socket, int events) {
    if (socket == CURL_SOCKET_TIMEOUT) due_ = kNever;
    int count = 0;
    curl_multi_socket_action(multi_, socket, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      Exchange* exchange = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &exchange);
      Conclude(*exchange, message->data.result);
    }
  }

  void Conclude(Exchange& exchange, CURLcode result) {
    if (result == CURLE_OK) {
      curl_off_t seconds = 0;
      curl_easy_getinfo(exchange.easy, CURLINFO_RETRY_AFTER, &seconds);
      constexpr curl_off_t kLongestWait = 3600;
      exchange.response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, kLongestWait));
      return Finish(exchange, {});
    }
    std::string error = exchange.own_error;
    if (error.empty())
      error = exchange.curl_error[0] ? exchange.curl_error.data() : curl_easy_strerror(result);
    // Those that waited for this connection would only fail in turn.
    if (&exchange == connecting_ && result != CURLE_URL_MALFORMAT)
      for (Exchange* waiting : std::exchange(queued_, {})) Finish(*waiting, error);
    Finish(exchange, error);
  }

  void Finish(Exchange& exchange, std::string error) {
    Detach(exchange);
    exchange.own_error = std::move(error);
    exchange.finished = true;
    Announce(exchange);
  }

  void Detach(Exchange& exchange) {
    if (connecting_ == &exchange) connecting_ = nullptr;
    if (exchange.easy == nullptr) {
      std::erase(queued_, &exchange);
      return;
    }
    curl_multi_remove_handle(multi_, exchange.easy);
    curl_easy_cleanup(std::exchange(exchange.easy, nullptr));
  }

  void Announce(Exchange& exchange) {
    if (!std::exchange(exchange.has_news, true)) news_.push_back(&exchange);
  }

  // Call it only from the loop, holding a reference to the pool: a coroutine may destroy the Transport.
  void Dispatch() {
    StartQueued();
    // Later news waits for the next turn, so that a caller that retries at once cannot starve the loop.
    for (size_t count = news_.size(); count > 0 && !news_.empty(); --count) {
      Exchange& exchange = *news_.front();
      news_.pop_front();
      exchange.has_news = false;
      exchange.waiter.resume();
    }
    ScheduleNextTurn();
  }

  // The timer only ever moves closer. Waking early is harmless, and saves a system call per request.
  void ScheduleNextTurn() {
    const bool work_waits = !news_.empty() || (connecting_ == nullptr && !queued_.empty());
    const Clock::time_point next = work_waits ? Clock::time_point() : due_;
    if (next >= armed_for_) return;
    armed_for_ = next;
    timer_.expires_at(next);
    timer_.async_wait([weak = weak_from_this()](const boost::system::error_code& cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self) return;
      self->armed_for_ = kNever;
      if (self->due_ <= Clock::now()) self->Drive(CURL_SOCKET_TIMEOUT, 0);
      self->Dispatch();
    });
  }

  void Watch(const std::shared_ptr<Socket>& socket) {
    for (const int direction : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket->wanted & ~socket->awaited & direction) == 0) continue;
      socket->awaited |= direction;
      const auto type = direction == CURL_POLL_IN ? asio::posix::descriptor_base::wait_read
                                                  : asio::posix::descriptor_base::wait_write;
      socket->descriptor.async_wait(
          type, [this, weak = std::weak_ptr(socket), direction](const boost::system::error_code&) {
            // The pool owns its sockets, so it is alive if this one is.
            if (!weak.expired()) OnReady(weak, direction);
          });
    }
  }

  void OnReady(const std::weak_ptr<Socket>& weak, int direction) {
    const auto self = shared_from_this();
    // Not a reference that owns: libcurl may close this socket and open another under the same number.
    Socket* socket = weak.lock().get();
    socket->awaited &= ~direction;
    if ((socket->wanted & direction) == 0) return;
    Drive(socket->descriptor.native_handle(), direction == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
    if (const auto still_open = weak.lock()) Watch(still_open);
    Dispatch();
  }

  static int OnSocket(CURL* /*easy*/, curl_socket_t number, int wanted, void* data, void* /*socket_data*/) {
    Pool& pool = *static_cast<Pool*>(data);
    if (wanted == CURL_POLL_REMOVE) {
      pool.sockets_.erase(number);
      return 0;
    }
    auto& socket = pool.sockets_[number];
    if (!socket) socket = std::make_shared<Socket>(pool.loop_.Io(), number);
    socket->wanted = wanted;
    pool.Watch(socket);
    return 0;
  }

  static int OnTimer(CURLM* /*multi*/, long milliseconds, void* data) {
    static_cast<Pool*>(data)->due_ =
        milliseconds < 0 ? kNever : Clock::now() + std::chrono::milliseconds(milliseconds);
    return 0;
  }

  static int OnConnected(void* data, char* /*remote*/, char* /*local*/, int /*remote_port*/,
                         int /*local_port*/) {
    Exchange& exchange = *static_cast<Exchange*>(data);
    if (exchange.pool.connecting_ == &exchange) exchange.pool.connecting_ = nullptr;
    // libcurl sends a request again if a reused connection dies, though a write may have arrived.
    if (!std::exchange(exchange.sent, true) || exchange.request.method == "GET") return CURL_PREREQFUNC_OK;
    exchange.own_error = "the connection closed before the reply came";
    return CURL_PREREQFUNC_ABORT;
  }

  static size_t OnHeader(char* bytes, size_t /*one*/, size_t size, void* data) {
    Exchange& exchange = *static_cast<Exchange*>(data);
    const std::string_view line(bytes, size);
    if (line != "\r\n" && line != "\n") return size;
    long code = 0;
    curl_easy_getinfo(exchange.easy, CURLINFO_RESPONSE_CODE, &code);
    exchange.response.code = static_cast<int>(code);
    exchange.streaming = exchange.response.Ok() && exchange.request.on_data;
    exchange.pool.NoteData(exchange);
    return size;
  }

  static size_t OnBody(char* bytes, size_t /*one*/, size_t size, void* data) {
    Exchange& exchange = *static_cast<Exchange*>(data);
    if (exchange.response.body.size() + size > kMaxReplyBytes) {
      exchange.own_error = fmt::format("the reply is longer than {} MiB", kMaxReplyBytes >> 20U);
      return CURL_WRITEFUNC_ERROR;
    }
    exchange.response.body.append(bytes, size);
    exchange.pool.NoteData(exchange);
    return size;
  }

  void NoteData(Exchange& exchange) {
    if (!exchange.streaming) return;
    exchange.unread = true;
    Announce(exchange);
  }

  static constexpr Clock::time_point kNever = Clock::time_point::max();

  base::EventLoop& loop_;
  CurlOptions options_;
  asio::steady_timer timer_;
  Clock::time_point due_ = kNever;  // When libcurl wants to run.
  Clock::time_point armed_for_ = kNever;
  std::map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
  std::deque<Exchange*> queued_;
  Exchange* connecting_ = nullptr;
  std::deque<Exchange*> news_;
  CURLM* multi_;
};

// NOLINTNEXTLINE(bugprone-exception-escape): arming a timer throws only when memory runs out.
Exchange::~Exchange() { pool.Forget(*this); }

class CurlTransport final : public Transport {
 public:
  CurlTransport(base::EventLoop& loop, const Endpoint& endpoint)
      : pool_(std::make_shared<Pool>(loop, endpoint)) {}

  base::Task<Response> Send(Request request) override { return pool_->Send(std::move(request)); }

 private:
  std::shared_ptr<Pool> pool_;
};

}  // namespace

Connector CurlConnector(base::EventLoop& loop) {
  [[maybe_unused]] static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  return [&loop](const Endpoint& endpoint) { return std::make_unique<CurlTransport>(loop, endpoint); };
}

}  // namespace kubefed::client
