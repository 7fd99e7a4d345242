// SPDX-License-Identifier: MIT
/*
 * chains BACKEND PLACE OBJECT TARGET CASE...: hitchhike_chase, held against the native
 * step over pread. It prints the place that was taken, or why none was.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "maze.h"

#define BLOCK 4096
#define ROOMS 256
#define LOOP (ROOMS * BLOCK) /* links only to itself */
#define DEPTH 48
#define MAX_STEPS 150

struct chain {
	_Alignas(BLOCK) char block[BLOCK];
	_Alignas(BLOCK) struct maze_state state;
};

static struct chain chains[DEPTH];
static struct hitchhike_binding binding = {
	.step = maze_step,
	.state_size = sizeof(struct maze_state),
	.max_steps = MAX_STEPS,
};
static struct hitchhike_queue *queue;
static int fd, bound;
static uint64_t size;

static uint64_t below(uint64_t limit)
{
	return lrand48() % limit;
}

static uint64_t any_link(bool damaged)
{
	const uint64_t wrong[] = { BLOCK + 1, LOOP, size / BLOCK * BLOCK, 1ULL << 40, -BLOCK };

	if (damaged && !below(16))
		return wrong[below(COUNT_OF(wrong))];
	return below(5) ? BLOCK * (1 + below(ROOMS - 1)) : 0;
}

static void build(bool damaged)
{
	static _Alignas(BLOCK) uint64_t rooms[ROOMS + 1][BLOCK / 8];

	for (size_t room = 0; room <= ROOMS; room++)
		for (size_t i = 0; i < 64; i++)
			rooms[room][i] = i >= 4 ? below(1000) : room == ROOMS ? LOOP : any_link(damaged);
	EQUAL(pwrite(fd, rooms, sizeof(rooms), 0), sizeof(rooms));
}

static int by_pread(struct chain *chain, uint64_t offset)
{
	struct hitchhike_step step = { chain->block, &chain->state, offset };

	for (int steps = 1; steps <= MAX_STEPS; steps++) {
		ssize_t got = pread(fd, chain->block, BLOCK, step.offset);

		if (got <= 0)
			return got ? -errno : -ERANGE;
		memset(chain->block + got, 0, BLOCK - got);
		if (!maze_step(&step))
			return steps;
	}
	return -ELOOP;
}

/* Any tag is the caller's to use, and ordinary reads go along with chains. */
static struct {
	struct hitchhike_request request;
	struct maze_state first;
	bool ordinary;
} slots[DEPTH];

static void begin(size_t index)
{
	struct hitchhike_request *request = &slots[index].request;

	*request = (struct hitchhike_request){
		BLOCK * below(ROOMS), &chains[index], BLOCK, 0, (uint64_t)mrand48() << 32 | index,
	};
	slots[index].first = chains[index].state = (struct maze_state){ (uint64_t)mrand48() << 32, 0 };
	slots[index].ordinary = !below(8);
	if (slots[index].ordinary)
		EQUAL(hitchhike_read(queue, 0, request, 1), 1);
	else
		EQUAL(hitchhike_chase(queue, bound, request, 1), 1);
}

static void check(const struct hitchhike_completion *done)
{
	static struct chain right;
	size_t index = (uint32_t)done->tag;

	CHECK(index < DEPTH && done->tag == slots[index].request.tag);
	right.state = slots[index].first;
	if (slots[index].ordinary)
		EQUAL(done->result, pread(fd, right.block, BLOCK, slots[index].request.offset));
	else
		EQUAL(done->result, by_pread(&right, slots[index].request.offset));
	if (done->result > 0)
		CHECK(!memcmp(&right, &chains[index], BLOCK + sizeof(right.state)));
}

static void wander(size_t left)
{
	struct hitchhike_completion done[DEPTH];

	for (size_t index = 0; index < DEPTH; index++)
		begin(index);
	EQUAL(hitchhike_chase(queue, bound, &slots[0].request, 1), 0);
	while (hitchhike_pending(queue)) {
		unsigned int max = 1 + below(DEPTH), min = below(max + 1);
		unsigned int pending = hitchhike_pending(queue);
		int count = hitchhike_reap(queue, done, min, max);

		CHECK(count >= (int)(min < pending ? min : pending) && count <= (int)max);
		for (int i = 0; i < count; i++) {
			check(&done[i]);
			if (left && left--)
				begin((uint32_t)done[i].tag);
		}
	}
}

static void sound(void)
{
	build(false);
	wander(100);
}

static void damaged(void)
{
	build(true);
	wander(100);
}

static int result_of(int number, uint64_t offset, void *buffer, uint32_t length)
{
	struct hitchhike_request request = { offset, buffer, length, 0, 7 };
	struct hitchhike_completion done;

	EQUAL(hitchhike_chase(queue, number, &request, 1), 1);
	EQUAL(hitchhike_reap(queue, &done, 1, 1), 1);
	EQUAL(done.tag, 7);
	return done.result;
}

/* Of 70 blocks, each of which links to the next. */
static void build_line(void)
{
	static _Alignas(BLOCK) uint64_t line[70][BLOCK / 8];

	for (size_t i = 0; i + 1 < COUNT_OF(line); i++)
		line[i][0] = line[i][1] = line[i][2] = line[i][3] = line[i][4] = (i + 1) * BLOCK;
	EQUAL(pwrite(fd, line, sizeof(line), 0), sizeof(line));
}

/* Reset a slow drive under a chain, and spoil the state as the drive might have. */
static void reset(void)
{
	struct hitchhike_completion done;

	build_line();
	slots[0].request = (struct hitchhike_request){ 0, chains, BLOCK, 0, 0 };
	slots[0].first = chains->state = (struct maze_state){ 1, 2 };
	EQUAL(hitchhike_chase(queue, bound, &slots[0].request, 1), 1);
	EQUAL(hitchhike_submit(queue), 0);
	chains->state.sum = 99;
	EQUAL(system("for c in /sys/class/nvme/*; do echo 1 >$c/reset_controller & done; wait"), 0);
	EQUAL(hitchhike_reap(queue, &done, 1, 1), 1);
	check(&done);
}

/* The kernel runs 64 steps at a time, whatever the limit. */
static void limits(void)
{
	struct hitchhike_binding limited = binding;

	build_line();
	for (size_t i = 0; i < 5; i++) {
		int steps = (int[]){ 1, 3, 64, 65, 69 }[i], number;

		limited.max_steps = steps;
		number = hitchhike_bind(queue, 0, &limited, NULL);
		EQUAL(number, bound + 1);
		EQUAL(result_of(number, (70 - steps) * BLOCK, chains, BLOCK), steps);
		EQUAL(result_of(number, (69 - steps) * BLOCK, chains, BLOCK), -ELOOP);
		EQUAL(hitchhike_unbind(queue, number), 0);
	}
}

/* A device cannot grow, and has no short block. */
static void growing(void)
{
	struct hitchhike_completion done;

	if (!(size % BLOCK))
		return;
	build(false);
	slots[0].request = (struct hitchhike_request){ size / BLOCK * BLOCK, chains, BLOCK, 0, 0 };
	slots[0].first = chains[0].state;
	slots[0].ordinary = false;
	EQUAL(hitchhike_chase(queue, bound, &slots[0].request, 1), 1);
	EQUAL(hitchhike_submit(queue), 0);
	usleep(100000);
	CHECK(!ftruncate(fd, size + 100));
	EQUAL(hitchhike_reap(queue, &done, 1, 1), 1);
	check(&done);
	CHECK(!ftruncate(fd, size) && !fsync(fd));
}

static void misuse(void)
{
	struct hitchhike_request request = { LOOP, chains, BLOCK, 0, 0 };
	struct hitchhike_binding wrong[] = { binding, binding, binding };
	struct hitchhike_completion done;
	int status;

	build(false);
	EQUAL(result_of(bound, 0, chains->block + 512, BLOCK), -EINVAL);
	EQUAL(result_of(bound, 0, chains, 0), -EINVAL);
	EQUAL(result_of(bound, 0, chains, 2 * BLOCK), -EINVAL);
	EQUAL(result_of(bound, 0, &chains[DEPTH - 1].state, BLOCK), -EFAULT);
	EQUAL(result_of(bound, 0, NULL, BLOCK), -EFAULT);

	wrong[0].step = NULL;
	wrong[1].place = "elsewhere";
	wrong[2].state_size = BLOCK + 1;
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		EQUAL(hitchhike_bind(queue, 0, &wrong[i], NULL), -EINVAL);
	EQUAL(hitchhike_bind(queue, 1, &binding, NULL), -EBADF);
	EQUAL(hitchhike_chase(queue, bound + 1, &request, 1), -EBADF);
	EQUAL(hitchhike_unbind(queue, -1), -EBADF);
	CHECK(!hitchhike_place(queue, bound + 1));
	EQUAL(hitchhike_remove_file(queue, 0), -EBUSY);

	EQUAL(hitchhike_chase(queue, bound, &request, 1), 1);
	EQUAL(hitchhike_bind(queue, 0, &binding, NULL), -EBUSY);
	EQUAL(hitchhike_unbind(queue, bound), -EBUSY);
	fflush(stdout);
	if (!fork()) {
		EQUAL(hitchhike_chase(queue, bound, &request, 1), -ECHILD);
		hitchhike_close(queue);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	EQUAL(hitchhike_reap(queue, &done, 1, 1), 1);
	EQUAL(done.result, -ELOOP);
	/* Closing waits for this one. */
	EQUAL(hitchhike_chase(queue, bound, &request, 1), 1);
}

/* An OBJECT of the form FILE:PATH is pinned there, and then bound by another user. */
static void name_step(char *name)
{
	static char object[1 << 16];
	char *pin = strchr(name, ':');
	struct hitchhike_error error;

	if (pin)
		*pin++ = '\0';
	binding.object = object;
	binding.object_size = read(open(name, O_RDONLY), object, sizeof(object));
	if (!pin)
		return;
	EQUAL(hitchhike_pin_step(object, binding.object_size, pin, &error), 0);
	EQUAL(hitchhike_pin_step(object, binding.object_size, pin, &error), -EEXIST);
	CHECK(!chmod(pin, 0444) && !setuid(1000));
	EQUAL(hitchhike_pin_step(object, binding.object_size, pin, &error), -EPERM);
	binding.pinned = pin;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "sound", sound }, { "damaged", damaged }, { "limits", limits },
		      { "growing", growing }, { "misuse", misuse }, { "reset", reset } };
	const struct hitchhike_options options = {
		.backend = argv[1], .buffers = chains, .buffers_size = sizeof(chains), .depth = DEPTH,
	};
	struct hitchhike_error error = { 0 };

	fd = open(argv[4], O_RDWR | O_DIRECT);
	size = lseek(fd, 0, SEEK_END);
	binding.place = argv[2];
	name_step(argv[3]);
	EQUAL(hitchhike_open(&queue, fd, &options, NULL), 0);
	bound = hitchhike_bind(queue, 0, &binding, &error);
	printf("%s\n%s\n", bound < 0 ? strerrorname_np(-bound) : hitchhike_place(queue, bound),
	       error.cause);

	for (int arg = 5; arg < argc; arg++) {
		size_t i = 0;

		while (strcmp(cases[i].name, argv[arg]))
			CHECK(++i < COUNT_OF(cases));
		cases[i].run();
	}
	hitchhike_close(queue);
}
