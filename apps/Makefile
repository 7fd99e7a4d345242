# Builds libhitchhike, reads, and the patched fio, liburing and libaio.
#
#   make -j2 O=DIR PREFIX=DIR FIO_TARBALL=FILE LIBURING_TARBALL=FILE LIBAIO_TARBALL=FILE install
#
# Writes only under O and PREFIX. WERROR=1 makes warnings in our own code errors.

ifeq ($(and $(O),$(FIO_TARBALL),$(LIBURING_TARBALL),$(LIBAIO_TARBALL)),)
$(error set O, FIO_TARBALL, LIBURING_TARBALL and LIBAIO_TARBALL; docs/apps.md has the command)
endif
ifneq ($(words $(O) $(or $(PREFIX),x)),2)
$(error O and PREFIX cannot hold spaces, which the upstream makefiles do not quote)
endif

override O := $(abspath $(O))
# Everything is installed here first, and built against what is here.
STAGE := $(O)/stage

CFLAGS ?= -O2
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
OUR_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(WARNINGS) $(CFLAGS) \
	-isystem $(STAGE)/include
STATIC_LIBS := -L$(STAGE)/lib -lhitchhike -luring -laio -lrt -lm

# Our variables mean something else to the upstream makefiles.
MAKEOVERRIDES :=
unexport CFLAGS LDFLAGS PREFIX DESTDIR O

.DELETE_ON_ERROR:
.PHONY: all libraries install

all: libraries $(STAGE)/bin/reads $(STAGE)/bin/fio $(STAGE)/share/hitchhike/method

libraries: $(O)/liburing.installed $(O)/libaio.installed $(O)/libhitchhike.installed

install: all
	$(if $(PREFIX),,$(error set PREFIX))
	mkdir -p $(PREFIX)
	cp -a --remove-destination $(STAGE)/. $(PREFIX)

# The revision of hitchhike/model/method.py that these tools follow. A run uses no others.
$(STAGE)/share/hitchhike/method: Makefile
	mkdir -p $(@D)
	echo 3 >$@

# Upstream sources

$(O)/fio.patched: $(FIO_TARBALL) $(wildcard fio/patches/*)
$(O)/liburing.patched: $(LIBURING_TARBALL) $(wildcard liburing/patches/*)
$(O)/libaio.patched: $(LIBAIO_TARBALL) $(wildcard libaio/patches/*)
$(O)/fio.patched $(O)/liburing.patched $(O)/libaio.patched: $(O)/%.patched:
	rm -rf $(O)/$*
	mkdir -p $(O)/$*
	tar -xf $(filter-out $*/patches/%,$^) -C $(O)/$* --strip-components=1 --no-same-owner
	for name in $$(cat $*/patches/series); do \
		patch -s -p1 --fuzz=0 -d $(O)/$* <$*/patches/$$name || exit; \
	done
	touch $@

# The pkg-config files name their prefix relatively, so that it can be moved. They also
# give programs a run path, or those would load the system's liburing and libaio.
$(O)/liburing.installed: $(O)/liburing.patched
	cd $(O)/liburing && ./configure --cc='$(CC)' --prefix=$(STAGE) \
		--mandir=$(STAGE)/share/man >configure.out
	$(MAKE) -s -C $(O)/liburing install
	sed -i -e 's|^prefix=.*|prefix=$${pcfiledir}/../..|' -e 's|=$(STAGE)|=$${prefix}|' \
		-e 's|^Libs: -L$${libdir}|& -Wl,-rpath,$${libdir}|' $(STAGE)/lib/pkgconfig/liburing*.pc
	touch $@

$(O)/libaio.installed: $(O)/libaio.patched libaio/libaio.pc
	$(MAKE) -s -C $(O)/libaio install CC='$(CC)' prefix=$(STAGE)
	install -D -m 644 -t $(STAGE)/lib/pkgconfig libaio/libaio.pc
	install -D -m 644 -t $(STAGE)/share/man/man3 $(O)/libaio/man/*.3
	touch $@

# libhitchhike

LIBRARY_VERSION := $(shell sed -n 's/^Version: //p' libhitchhike/hitchhike.pc)
CMAKE_PACKAGE := $(STAGE)/lib/cmake/hitchhike
LIBRARY_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard libhitchhike/*.c))

$(O)/libhitchhike/%.o: libhitchhike/%.c $(wildcard libhitchhike/*.h) \
		$(O)/liburing.installed $(O)/libaio.installed
	@mkdir -p $(@D)
	$(CC) $(OUR_CFLAGS) -fPIC -fvisibility=hidden -fno-semantic-interposition -c -o $@ $<

$(O)/libhitchhike.installed: $(LIBRARY_OBJECTS) $(wildcard libhitchhike/* libhitchhike/example/*)
	rm -f $(STAGE)/lib/libhitchhike.*
	$(AR) rcs $(STAGE)/lib/libhitchhike.a $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $(STAGE)/lib/libhitchhike.so.1 $(LIBRARY_OBJECTS) \
		-Wl,-soname,libhitchhike.so.1,--version-script,libhitchhike/libhitchhike.map \
		-Wl,-z,defs,-rpath,'$$ORIGIN' -L$(STAGE)/lib -luring -laio -pthread -lrt
	ln -s libhitchhike.so.1 $(STAGE)/lib/libhitchhike.so
	install -m 644 -t $(STAGE)/include libhitchhike/hitchhike.h
	install -m 644 -t $(STAGE)/lib/pkgconfig libhitchhike/hitchhike.pc
	install -m 644 -t $(STAGE)/share/man/man3 libhitchhike/hitchhike.3
	install -D -m 644 -t $(CMAKE_PACKAGE) libhitchhike/hitchhike-config.cmake
	install -D -m 644 -t $(STAGE)/share/hitchhike/example libhitchhike/example/*
	sed 's/@VERSION@/$(LIBRARY_VERSION)/' libhitchhike/hitchhike-config-version.cmake \
		>$(CMAKE_PACKAGE)/hitchhike-config-version.cmake
	touch $@

# Programs: static, so that one build runs on the host and in any guest. They keep
# their symbols, for profiles.

$(STAGE)/bin/reads: $(wildcard reads/* common/*) $(O)/libhitchhike.installed
	@mkdir -p $(@D)
	$(CC) $(OUR_CFLAGS) $(LDFLAGS) -Icommon -static -pthread -o $(O)/reads \
		-DLIBRARY_VERSION='"$(LIBRARY_VERSION)"' $(filter %.c,$^) $(STATIC_LIBS)
	strip --strip-debug $(O)/reads
	install $(O)/reads $@

# Whatever this machine has installed, and whatever its CPU, fio comes out the same.
FIO_WITHOUT := native numa rdma rados rbd http gfapi lex pmem libzbc xnvme isal libblkio \
	tcmalloc libnfs dfs

$(O)/fio.configured: $(O)/fio.patched $(O)/libaio.installed
	cd $(O)/fio && LDFLAGS=-L$(STAGE)/lib ./configure --cc='$(CC)' --build-static \
		--extra-cflags=-I$(STAGE)/include $(FIO_WITHOUT:%=--disable-%) >configure.out
	touch $@

$(STAGE)/bin/fio: $(wildcard fio/*.[ch] common/window.* common/timeline.* common/zipf.*) \
		common/pace.h common/random.h common/util.h \
		$(O)/fio.configured $(O)/libhitchhike.installed
	mkdir -p $(@D) $(O)/fio/hitchhike
	for file in $(filter %.c %.h,$^); do install -C -m 644 -t $(O)/fio/hitchhike $$file || exit; done
	rm -f $(O)/fio/fio $(O)/fio/hitchhike/*.o
	$(MAKE) -s -C $(O)/fio fio OPTFLAGS=-ffast-math HITCHHIKE_CFLAGS='$(WARNINGS)'
	strip --strip-debug $(O)/fio/fio
	install -D -m 644 -t $(STAGE)/share/man/man1 $(O)/fio/fio.1
	install $(O)/fio/fio $@
