// SPDX-License-Identifier: MIT
/* Starting and stopping the web server. Its own files are in run/, within the current folder. */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "new_file.h"
#include "serve.h"

#define CONFIGURATION "run/server.conf"
#define COUNTS "run/bridge.txt"
#define SECONDS_TO_START 120

static const char *const directives[] = {
	[NOPUSH] = "sendfile on; tcp_nopush on;",
	[SENDFILE] = "sendfile on;",
	/* One read and one write for a file that fits. */
	[DIRECTIO] = "directio 1; directio_alignment 4k; output_buffers 2 128k;",
	[THREADS] = "directio 1; directio_alignment 4k; output_buffers 2 128k; aio threads;",
};

static uint64_t descriptors_needed(const struct options *o)
{
	return 4 * (o->connections + o->urgent) + 64;
}

static void configure_nginx(FILE *file, const struct options *o, const struct server *s)
{
	static const char *const spools[] = { "client_body", "proxy", "fastcgi", "uwsgi", "scgi" };

	/* Its workers would otherwise be nobody, who may have no way to the folder. */
	fprintf(file, "%s\n", geteuid() ? "" : "user root;");
	fprintf(file, "daemon off; pid run/pid; error_log stderr; worker_processes %" PRIu64 ";\n",
		o->workers);
	if (o->setting == THREADS)
		fprintf(file, "thread_pool default threads=32;\n");
	fprintf(file, "events { worker_connections %" PRIu64 "; }\n", descriptors_needed(o));
	fprintf(file, "http {\n  access_log off; keepalive_requests 2000000000; keepalive_timeout 1d;\n");
	for (size_t i = 0; i < sizeof(spools) / sizeof(*spools); i++)
		fprintf(file, "  %s_temp_path run/spool;\n", spools[i]);
	if (o->keep_open)
		fprintf(file, "  open_file_cache max=%d inactive=1d; open_file_cache_valid 1d;\n", MOST_FILES);
	fprintf(file, "  server { listen 127.0.0.1:%u backlog=16384 reuseport; listen 127.0.0.1:%u;\n",
		s->port, s->urgent_port);
	fprintf(file, "    root .; %s }\n}\n", directives[o->setting]);
}

static void configure_lighttpd(FILE *file, const struct options *o, const struct server *s)
{
	fprintf(file, "server.document-root = env.SERVE_ROOT\nserver.upload-dirs = (env.SERVE_ROOT)\n");
	fprintf(file, "server.bind = \"127.0.0.1\"\nserver.port = %u\n", s->port);
	fprintf(file, "$SERVER[\"socket\"] == \"127.0.0.1:%u\" { }\n", s->urgent_port);
	fprintf(file, "server.max-keep-alive-requests = 65535\nserver.max-keep-alive-idle = 60000\n");
	fprintf(file, "server.max-fds = %ld\n", sysconf(_SC_OPEN_MAX));
	fprintf(file, "server.max-worker = %" PRIu64 "\n", o->workers > 1 ? o->workers : 0);
}

static void configure(const struct options *o, const struct server *s)
{
	FILE *file;

	mkdir("run", 0755);
	unlink(COUNTS);
	file = fopen(CONFIGURATION, "we");
	if (file)
		(o->server == NGINX ? configure_nginx : configure_lighttpd)(file, o, s);
	if (!file || fclose(file))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "cannot write %s/" CONFIGURATION ": %m", o->folder);
}

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
}

static void choose_ports(struct server *s)
{
	uint16_t *ports[] = { &s->port, &s->urgent_port };
	int sockets[2];

	for (int i = 0; i < 2; i++) {
		struct sockaddr_in address = loopback(0);
		socklen_t size = sizeof(address);

		sockets[i] = socket(AF_INET, SOCK_STREAM, 0);
		if (bind(sockets[i], (struct sockaddr *)&address, size) ||
		    getsockname(sockets[i], (struct sockaddr *)&address, &size))
			die(STATUS_FAILED, "Bring the loopback device up.", "cannot find a port: %m");
		*ports[i] = ntohs(address.sin_port);
	}
	close(sockets[0]);
	close(sockets[1]);
}

static void raise_descriptor_limit(uint64_t needed)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur >= needed)
		return;
	limit.rlim_cur = needed;
	if (limit.rlim_max < needed)
		limit.rlim_max = needed;
	if (setrlimit(RLIMIT_NOFILE, &limit))
		die(STATUS_REFUSED, "Raise 'ulimit -Hn', or use fewer connections or files.",
		    "the server needs %" PRIu64 " descriptors", needed);
}

static const char **add_bridge(const char **word, const struct options *o, const struct server *s)
{
	static char urgent[32];

	*word++ = o->bridge;
	*word++ = "--files=.";
	*word++ = "--stats=" COUNTS;
	for (size_t i = 0; i < o->bridge_option_count; i++)
		*word++ = o->bridge_options[i];
	sprintf(urgent, "--urgent=%u", s->urgent_port);
	if (o->classes)
		*word++ = urgent;
	*word++ = "--";
	return word;
}

static __attribute__((noreturn)) void become_server(const struct options *o, const struct server *s)
{
	char *root = getcwd(NULL, 0), *search;
	const char *nginx[] = { "nginx", "-p", root, "-c", CONFIGURATION, "-e", "stderr", NULL };
	const char *lighttpd[] = { "lighttpd", "-D", "-f", CONFIGURATION, NULL };
	const char *words[64], **word = o->bridge ? add_bridge(words, o, s) : words;

	for (const char **from = o->server == NGINX ? nginx : lighttpd; (*word++ = *from++);)
		;
	/* lighttpd's master signals its whole group. */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (root && asprintf(&search, "%s:/usr/sbin", getenv("PATH") ? getenv("PATH") : "/usr/bin") > 0 &&
	    !setenv("PATH", search, true) && !setenv("SERVE_ROOT", root, true))
		execvp(words[0], (char **)words);
	die(STATUS_REFUSED, "Install it, as with 'apt-get install nginx'.", "cannot run %s: %m", words[0]);
}

static bool listens(uint16_t port)
{
	struct sockaddr_in address = loopback(port);
	int probe = socket(AF_INET, SOCK_STREAM, 0);
	bool found = !connect(probe, (struct sockaddr *)&address, sizeof(address));

	close(probe);
	return found;
}

struct server start_server(const struct options *o, const struct file_set *set)
{
	bool keeps_open = o->keep_open || o->server == LIGHTTPD;
	char *root = getcwd(NULL, 0);
	struct server s;

	if (o->server == NGINX && root && strchr(root, '$'))
		die(STATUS_REFUSED, "Use another folder.", "nginx takes the $ in %s for a variable", root);
	free(root);
	/* lighttpd always keeps files open for a while, and the bridge opens such a file once more. */
	raise_descriptor_limit(descriptors_needed(o) + (keeps_open ? 3 * set->count : 0));
	choose_ports(&s);
	configure(o, &s);
	s.process = fork();
	if (s.process < 0)
		die(STATUS_FAILED, "Raise 'ulimit -u'.", "cannot fork: %m");
	if (!s.process)
		become_server(o, &s);

	for (int tries = 0; !listens(s.port) || !listens(s.urgent_port); tries++) {
		if (waitpid(s.process, NULL, WNOHANG) || tries == 100 * SECONDS_TO_START)
			die(STATUS_FAILED, "See what it said above.", "the server did not start");
		usleep(10000);
	}
	return s;
}

void stop_server(const struct server *s)
{
	int status;

	kill(s->process, SIGTERM);
	if (waitpid(s->process, &status, 0) < 0 || WIFSIGNALED(status))
		die(STATUS_FAILED, "See what it said above.", "the server crashed");
}

void json_bridge(void)
{
	FILE *file = fopen(COUNTS, "re");
	uint64_t value;
	char name[64];

	if (!file)
		return;
	json_break();
	json_open("bridge");
	while (fscanf(file, "%63s %" SCNu64, name, &value) == 2)
		json_count(name, value);
	json_close();
	fclose(file);
}
