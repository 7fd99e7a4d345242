// SPDX-License-Identifier: MIT
#include "file.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "checksum.h"

namespace btree {
namespace {

constexpr std::array<char, 8> magic = { 'H', 'H', 'B', 'T', 'R', 'E', 'E', '\n' };
constexpr const char *need_direct = "Use a file system that supports O_DIRECT.";

/* It may have been replaced between the opening and the lock. */
bool still_named(int fd, const char *path)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !stat(path, &named) && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

/*
 * Zero or an errno. The lock has a descriptor of its own, which no ring holds,
 * so that it ends with the process. The kernel refuses O_EXCL on a device that
 * is mounted or claimed.
 */
int claim(const char *path, int flags, int &fd, int &lock)
{
	lock = ::open(path, (flags & O_ACCMODE) | O_CLOEXEC);
	if (lock < 0)
		return errno;

	bool held = flock(lock, (flags & O_RDWR ? LOCK_EX : LOCK_SH) | LOCK_NB) && errno == EWOULDBLOCK;
	int error = held || !still_named(lock, path) ? EBUSY : 0;

	if (!error && (fd = ::open(path, flags | O_DIRECT | O_CLOEXEC)) < 0)
		error = errno;
	if (error)
		close(lock);
	return error;
}

} // namespace

File::File(const char *path, Mode mode) : path_(path), mode_(mode)
{
	bool creating = mode != Mode::read && mode != Mode::write;
	struct stat status;
	bool exists = !stat(path_, &status);

	device_ = exists && S_ISBLK(status.st_mode);
	if (exists && !device_ && !S_ISREG(status.st_mode))
		die(STATUS_REFUSED, "Name a regular file or block device.",
		    "%s is neither a regular file nor a block device", path_);
	if (creating)
		check_destination(path_, mode != Mode::create);

	if (creating && !device_)
		begin_successor();
	if (!creating || !access(path_, F_OK))
		open();
	if (device_)
		max_pages_ = size() / page_size;
	if (!creating)
		read_superblock();
}

File::~File()
{
	new_file_close(successor_);
	if (fd_ >= 0) {
		close(fd_);
		close(lock_);
	}
}

void File::begin_successor()
{
	/* A link says which drive the store is to be on. */
	char *real = realpath(path_, nullptr);

	successor_ = new_file_open(real ? real : path_, real && mode_ != Mode::create);
	std::free(real);
	if (fcntl(fd(), F_SETFL, O_DIRECT))
		die(STATUS_REFUSED, need_direct, "cannot create %s: %s", path_, std::strerror(errno));
}

void File::open()
{
	int flags = mode_ == Mode::read ? O_RDONLY : O_RDWR | (device_ ? O_EXCL : 0);
	int error = claim(path_, flags, fd_, lock_);

	/* The ring of a process that was killed holds a device a moment longer. */
	for (int tries = 0; error == EBUSY && tries < 60; tries++) {
		usleep(50'000);
		error = claim(path_, flags, fd_, lock_);
	}
	if (error == EBUSY)
		refuse_in_use(path_);
	if (error)
		die(STATUS_REFUSED,
		    error == EINVAL ? need_direct :
				      "Check the path and its permissions. 'btree load' makes a store.",
		    "cannot open %s: %s", path_, std::strerror(error));
}

uint64_t File::size() const
{
	off_t end = lseek(fd_, 0, SEEK_END);

	if (end < 0)
		die(STATUS_FAILED, CHECK_THE_DRIVE, "%s has no size: %s", path_, std::strerror(errno));
	return end;
}

void File::read_superblock()
{
	Page page{};
	ssize_t got = pread(fd_, &page, page_size, 0);

	if (got < 0)
		check_transfer("read", 0, -errno);
	super = page.super;
	if (super.magic != magic)
		die(STATUS_REFUSED, "Check the path. 'btree load' makes a store.",
		    "%s is not a B-tree store: offset 0 has no superblock", path_);
	check_transfer("read", 0, got);
	if (super.checksum != checksum(page))
		damaged(0, "has a bad checksum");
	if (!super.version || super.version > format_version)
		die(STATUS_REFUSED, "Use the release that wrote it, or a later one.",
		    "%s has format version %u, and this program knows 1 to %u", path_,
		    super.version, format_version);
	if (super.state == Superblock::open)
		die(STATUS_REFUSED, load_anew,
		    "%s was not closed, and there is no log to recover it from", path_);
	if (!super.root || super.root >= super.pages || !super.height || super.height > max_height)
		damaged(0, "describes no tree");
	if (super.order > Order::hashed)
		damaged(0, "names no order of keys");
	if (size() / page_size < super.pages)
		die(STATUS_FAILED, load_anew, "%s is truncated: it ends at offset %lu, and has %lu pages",
		    path_, size(), super.pages);
}

bool File::is_fresh(const Contents &contents)
{
	Page page;
	const Superblock &found = page.super;

	if (pread(fd_, &page, page_size, 0) != page_size || found.magic != magic ||
	    found.checksum != checksum(page) || found.version > format_version)
		return false;
	super = found;
	return found.state == Superblock::loaded && found.records == contents.records &&
	       found.page_fill == contents.page_fill && found.order == contents.order &&
	       found.pages <= size() / page_size;
}

void File::reset(uint64_t pages, const Contents &contents)
{
	if (pages > max_pages_)
		die(STATUS_REFUSED, "Load fewer records, or use a larger device.",
		    "the store takes %lu bytes, and %s has only %lu", pages * page_size, path_, size());
	if (mode_ == Mode::reload && successor_)
		make_room(pages * page_size);
	super = {};
	super.version = format_version;
	super.magic = magic;
	super.page_fill = contents.page_fill;
	super.order = contents.order;
	super.records = contents.records;
	super.pages = pages;
	if (getrandom(&super.salt, sizeof(super.salt), 0) < 0)
		die(STATUS_FAILED, "Use Linux 3.17 or later.", "getrandom: %s", std::strerror(errno));
	mark(Superblock::open);
	if (!device_ && ftruncate(fd(), pages * page_size))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "cannot resize %s: %s", path_, std::strerror(errno));
}

void File::make_room(uint64_t bytes)
{
	struct statvfs space;

	/* With a margin for the file system's own records. */
	if (fd_ < 0 || fstatvfs(fd_, &space) || space.f_bavail * space.f_frsize > bytes + bytes / 16)
		return;
	if (ftruncate(fd_, 0))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "cannot resize %s: %s", path_, std::strerror(errno));
}

void File::publish()
{
	if (successor_)
		new_file_publish(successor_);
}

void File::mark(Superblock::State state)
{
	Page page{};

	super.state = state;
	page.super = super;
	page.super.checksum = checksum(page);
	write(0, &page, 1);
	flush();
}

PageId File::allocate()
{
	if (super.pages == max_pages_)
		die(STATUS_FAILED, "Insert fewer records, or use a larger device.",
		    "%s is full at offset %lu", path_, super.pages * page_size);
	return super.pages++;
}

void File::write(PageId first, const Page *pages, size_t count)
{
	write_at(fd(), path_, pages, count * page_size, first * page_size);
}

void File::flush()
{
	if (fdatasync(fd()))
		die(STATUS_FAILED, CHECK_THE_DRIVE, "%s: flush failed: %s", path_, std::strerror(errno));
}

void File::seal(Page &page) const
{
	page.header.checksum = checksum(page) ^ super.salt;
}

const char *File::fault(const Page &page, PageId id, unsigned level) const
{
	const Header &header = page.header;

	if (header.checksum != (checksum(page) ^ super.salt))
		return "has a bad checksum";
	if (header.id != id || header.level != level)
		return "belongs somewhere else";
	if (header.count > page.capacity())
		return "has too many keys";
	for (size_t i = 0; level && i <= header.count; i++)
		if (swizzled(page.inner.children[i]))
			return "has a bad link";
	return nullptr;
}

void File::verify(const Page &page, PageId id, unsigned level) const
{
	if (const char *how = fault(page, id, level))
		damaged(id, how);
}

void File::damaged(PageId id, const char *how) const
{
	die(STATUS_FAILED, load_anew, "%s: the page at offset %lu %s", path_, id * page_size, how);
}

} // namespace btree
