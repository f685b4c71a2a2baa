// Turns whatever goes wrong in a kernel into a message, crashes and endless loops included.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "machine.hpp"

namespace gc::emulator {
namespace {

constexpr int kTrapped[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};
struct sigaction earlier_actions[NSIG];
pthread_t host_thread;
sigjmp_buf escape;
char message[4096];

void append_list(const char* format, va_list values) {
  const size_t length = strlen(message);
  vsnprintf(message + length, sizeof message - length, format, values);
}

__attribute__((format(printf, 1, 2))) void append(const char* format, ...) {
  va_list values;
  va_start(values, format);
  append_list(format, values);
  va_end(values);
}

void on_signal(int number, siginfo_t* info, void*) {
  if (!pthread_equal(pthread_self(), host_thread)) {  // Not ours: hand it to its owner.
    sigaction(number, &earlier_actions[number], nullptr);
    raise(number);
  } else if (number == SIGVTALRM) {
    fault("it loops without ever waiting or exiting");
  } else if (number == SIGSEGV || number == SIGBUS) {
    fault("it follows a wild pointer (%p) or overflows its stack", info->si_addr);
  } else {
    fault(number == SIGFPE ? "it divides an integer by zero" : "it reaches a trap");
  }
}

bool wait_alike(const Thread& one, const Thread& other) {
  if (one.exited || other.exited) return one.exited == other.exited;
  return one.barrier == other.barrier && !strcmp(one.waits_at, other.waits_at);
}

void describe_wait(const Thread& first, const Thread& last) {
  append("\n  block %d, ", first.block->index);
  if (&first == &last) append("thread %d: ", first.index);
  else append("threads %d-%d: ", first.index, last.index);
  append("%s", first.exited ? "exited" : first.waits_at);
  if (const Mbarrier* barrier = first.barrier) {
    append(" on the mbarrier at offset %u, whose phase %d lacks %d of %d arrivals and %d bytes",
           barrier->offset, barrier->phase, barrier->missing_arrivals, barrier->arrivals,
           barrier->missing_bytes);
  }
}

}  // namespace

void fault(const char* format, ...) {
  if (self) append("In block %d, thread %d: ", self->block->index, self->index);
  va_list values;
  va_start(values, format);
  append_list(format, values);
  va_end(values);
  append(".");
  siglongjmp(escape, 1);
}

void report_deadlock() {
  append("Deadlock. Who waits on what:");
  for (const Block& block : machine->clusters.front().blocks) {
    const Thread* first = &block.threads.front();
    for (const Thread& last : block.threads) {
      if (&last != &block.threads.back() && wait_alike(last, (&last)[1])) continue;
      describe_wait(*first, last);
      first = &last + 1;
    }
  }
  siglongjmp(escape, 1);
}

const char* catch_faults(void (*work)(), double spin_limit_s) {
  static char handler_stack[1 << 17];
  const stack_t stack = {handler_stack, 0, sizeof handler_stack};
  stack_t earlier_stack;
  sigaltstack(&stack, &earlier_stack);
  host_thread = pthread_self();
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int number : kTrapped) sigaction(number, &action, &earlier_actions[number]);

  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGVTALRM;
  event._sigev_un._tid = syscall(SYS_gettid);
  timer_t timer;
  const bool timed = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0;
  const time_t seconds = spin_limit_s;
  const itimerspec limit = {{}, {seconds, long((spin_limit_s - seconds) * 1e9)}};

  message[0] = 0;
  if (sigsetjmp(escape, 1) == 0) {
    if (timed) timer_settime(timer, 0, &limit, nullptr);
    work();
  }

  if (timed) timer_delete(timer);
  for (int number : kTrapped) sigaction(number, &earlier_actions[number], nullptr);
  sigaltstack(&earlier_stack, nullptr);
  return message[0] ? message : nullptr;
}

}  // namespace gc::emulator
