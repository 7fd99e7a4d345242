// SPDX-License-Identifier: MIT
/*
 * A handler may write, close or exit, and so must not run while its thread holds our locks.
 * Blocking signals would cost two system calls each time. So ours stands before the program's,
 * and puts a signal off only if it does come then.
 */
#include <sys/syscall.h>
#include <ucontext.h>

#include "lane.h"
#include "settings.h"

typedef void handler_fn(int number, siginfo_t *info, void *context);

/* A plain handler takes no notice of two more arguments. */
static _Atomic(handler_fn *) handlers[NSIG];
static atomic_int their_flags[NSIG];

__thread uint64_t signals_put_off;
__thread bool in_handler;

static void relay(int number, siginfo_t *info, void *context);

static void put_off(int number, siginfo_t *info, ucontext_t *context)
{
	int saved = errno;
	struct sigaction action;
	sigset_t only;

	if (their_flags[number] & SA_RESETHAND && !REAL(sigaction)(number, NULL, &action)) {
		action.sa_sigaction = relay;
		action.sa_flags = their_flags[number] | SA_SIGINFO;
		REAL(sigaction)(number, &action, NULL);
	}
	sigemptyset(&only);
	sigaddset(&only, number);
	pthread_sigmask(SIG_BLOCK, &only, NULL);
	sigaddset(&context->uc_sigmask, number);
	__atomic_fetch_or(&signals_put_off, UINT64_C(1) << (number - 1), __ATOMIC_RELAXED);
	REAL(syscall)(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
	errno = saved;
}

static void relay(int number, siginfo_t *info, void *context)
{
	bool outer = in_handler;
	uint64_t earlier;

	if (inside) {
		put_off(number, info, context);
		return;
	}
	/* If the handler's calls unblocked these, its return would block them again. */
	earlier = __atomic_exchange_n(&signals_put_off, 0, __ATOMIC_RELAXED);
	/* It may block, or never return. */
	if (own_lane)
		own_lane->asleep = false;
	in_handler = true;
	handlers[number](number, info, context);
	in_handler = outer;
	__atomic_fetch_or(&signals_put_off, earlier, __ATOMIC_RELAXED);
}

void take_signals(void)
{
	uint64_t numbers = __atomic_exchange_n(&signals_put_off, 0, __ATOMIC_RELAXED);
	sigset_t set;

	sigemptyset(&set);
	for (; numbers; numbers &= numbers - 1)
		sigaddset(&set, __builtin_ctzll(numbers) + 1);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* One that an instruction raises cannot wait. */
static bool can_wait(int number)
{
	return number > 0 && number < NSIG && number != SIGSEGV && number != SIGBUS &&
	       number != SIGILL && number != SIGFPE && number != SIGTRAP && number != SIGSYS &&
	       number != SIGABRT;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction ours;
	handler_fn *handler;
	int flags, ret;

	if (!settings.active || !can_wait(number))
		return REAL(sigaction)(number, action, old);
	handler = handlers[number];
	flags = their_flags[number];
	if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
	    action->sa_sigaction != relay) {
		handlers[number] = action->sa_sigaction;
		their_flags[number] = action->sa_flags;
		ours = *action;
		ours.sa_sigaction = relay;
		ours.sa_flags |= SA_SIGINFO;
		action = &ours;
	}
	ret = REAL(sigaction)(number, action, old);
	if (!ret && old && old->sa_sigaction == relay) {
		old->sa_sigaction = handler;
		old->sa_flags &= flags | ~SA_SIGINFO;
	}
	return ret;
}

/* The C library's own decides on the flags, and does not pass through us. */
EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction old, action;

	if (sigaction(number, NULL, &old) || REAL(signal)(number, handler) == SIG_ERR)
		return SIG_ERR;
	if (!REAL(sigaction)(number, NULL, &action) && action.sa_handler == handler &&
	    handler != SIG_DFL && handler != SIG_IGN)
		sigaction(number, &action, NULL);
	return old.sa_handler;
}
