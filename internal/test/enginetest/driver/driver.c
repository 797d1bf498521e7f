// driver runs the commands on its standard input against a RocksDB database, or
// with -DLEVELDB a LevelDB one. Keys and values are "x" and then hexadecimal.
//
//	driver DIR OPTIONS
//
// OPTIONS is RocksDB's option string, or LevelDB's "FILTER-BITS CODEC BLOCK-BYTES".
// A fourth word there names a comparer that puts shorter keys first.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LEVELDB
#include <leveldb/c.h>
#define API(name) leveldb_##name
#define IN_FAMILY(name, options, ...) leveldb_##name(db, options, ##__VA_ARGS__)
#else
#include <rocksdb/c.h>
#define API(name) rocksdb_##name
#define IN_FAMILY(name, options, ...) rocksdb_##name##_cf(db, options, family, ##__VA_ARGS__)
static rocksdb_column_family_handle_t *families[2], *family;
#endif

typedef struct { const char *data; size_t size; } bytes;

static API(t) *db;
static API(options_t) *options;
static API(readoptions_t) *reading;
static API(writeoptions_t) *writing;
static char *error;

static void check(void) {
  if (error) {
    fprintf(stderr, "%s\n", error);
    _exit(1);
  }
}

static bytes next_argument(void) {
  char *text = strtok(NULL, " \n");
  size_t size = text ? strlen(text) / 2 : 0;
  for (size_t i = 0; i < size; i++) {
    char digits[] = {text[2 * i + 1], text[2 * i + 2], 0};
    text[i] = (char)strtol(digits, NULL, 16);
  }
  return (bytes){text, size};
}

static void print(const char *data, size_t size) {
  for (size_t i = 0; i < size; i++) printf("%02x", (unsigned char)data[i]);
  putchar('\n');
}

#ifdef LEVELDB

static int shortest_first(void *state, const char *a, size_t a_size, const char *b, size_t b_size) {
  if (a_size != b_size) return a_size < b_size ? -1 : 1;
  return memcmp(a, b, a_size);
}

static const char *name_of(void *state) { return state; }

static void keep(void *state) {}

static void open_database(const char *dir, const char *settings) {
  static char comparer[64];
  int bits = 0, codec = 0, block_bytes = 4096;
  sscanf(settings, "%d %d %d %63s", &bits, &codec, &block_bytes, comparer);
  if (*comparer) leveldb_options_set_comparator(options, leveldb_comparator_create(comparer, keep, shortest_first, name_of));
  if (bits) leveldb_options_set_filter_policy(options, leveldb_filterpolicy_create_bloom(bits));
  leveldb_options_set_compression(options, codec);
  leveldb_options_set_block_size(options, block_bytes);
  db = leveldb_open(options, dir, &error);
}

static void run_own(const char *command, bytes a, bytes b) {
  if (!strcmp(command, "flush")) leveldb_compact_range(db, NULL, 0, NULL, 0);
  else error = "unknown command";
}

#else

static void open_database(const char *dir, const char *settings) {
  rocksdb_options_t *base = options;
  rocksdb_options_set_create_missing_column_families(base, 1);
  rocksdb_options_enable_statistics(base);
  options = rocksdb_options_create();
  rocksdb_get_options_from_string(base, settings, options, &error);
  check();
  const char *names[] = {"default", "second"};
  const rocksdb_options_t *each[] = {options, options};
  db = rocksdb_open_column_families(options, dir, 2, names, each, families, &error);
  family = families[0];
}

static int is_nonzero(const char *property) {
  uint64_t value = 0;
  rocksdb_property_int_cf(db, family, property, &value);
  return value != 0;
}

static void ingest(bytes key, bytes value) {
  const char *path = "ingested.tmp";
  rocksdb_sstfilewriter_t *writer = rocksdb_sstfilewriter_create(rocksdb_envoptions_create(), options);
  rocksdb_sstfilewriter_open(writer, path, &error);
  rocksdb_sstfilewriter_put(writer, key.data, key.size, value.data, value.size, &error);
  rocksdb_sstfilewriter_finish(writer, &error);
  rocksdb_ingest_external_file_cf(db, family, &path, 1, rocksdb_ingestexternalfileoptions_create(), &error);
}

// put_at_time is for a comparer whose keys end in a timestamp of eight bytes.
static void put_at_time(bytes key, bytes value) {
  const char time[8] = {1};
  rocksdb_put_cf_with_ts(db, writing, family, key.data, key.size, time, sizeof time, value.data, value.size, &error);
}

static void run_own(const char *command, bytes a, bytes b) {
  if (!strcmp(command, "flush")) IN_FAMILY(flush, rocksdb_flushoptions_create(), &error);
  else if (!strcmp(command, "compact")) rocksdb_compact_range_cf(db, family, NULL, 0, NULL, 0);
  else if (!strcmp(command, "delete-range")) IN_FAMILY(delete_range, writing, a.data, a.size, b.data, b.size, &error);
  else if (!strcmp(command, "merge")) IN_FAMILY(merge, writing, a.data, a.size, b.data, b.size, &error);
  else if (!strcmp(command, "ingest")) ingest(a, b);
  else if (!strcmp(command, "put-at-time")) put_at_time(a, b);
  else if (!strcmp(command, "first-family")) family = families[0];
  else if (!strcmp(command, "second-family")) family = families[1];
  else if (!strcmp(command, "drop-family")) rocksdb_drop_column_family(db, family, &error);
  else if (!strcmp(command, "statistics")) fputs(rocksdb_options_statistics_get_string(options), stdout);
  else if (!strcmp(command, "wait")) {
    while (is_nonzero("rocksdb.compaction-pending") || is_nonzero("rocksdb.num-running-compactions")) usleep(2000);
  } else error = "unknown command";
}

#endif

static void scan(void) {
  API(iterator_t) *it = IN_FAMILY(create_iterator, reading);
  for (API(iter_seek_to_first)(it); API(iter_valid)(it); API(iter_next)(it)) {
    size_t size;
    const char *data = API(iter_key)(it, &size);
    print(data, size);
    data = API(iter_value)(it, &size);
    print(data, size);
  }
  API(iter_get_error)(it, &error);
  API(iter_destroy)(it);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  options = API(options_create)();
  reading = API(readoptions_create)();
  writing = API(writeoptions_create)();
  API(options_set_create_if_missing)(options, 1);
  open_database(argv[1], argv[2]);
  check();

  char *line = NULL;
  size_t capacity = 0, size;
  while (getline(&line, &capacity, stdin) > 0) {
    const char *command = strtok(line, " \n");
    bytes a = next_argument();
    bytes b = next_argument();
    if (!strcmp(command, "put")) IN_FAMILY(put, writing, a.data, a.size, b.data, b.size, &error);
    else if (!strcmp(command, "delete")) IN_FAMILY(delete, writing, a.data, a.size, &error);
    else if (!strcmp(command, "get")) free(IN_FAMILY(get, reading, a.data, a.size, &size, &error));
    else if (!strcmp(command, "snapshot")) API(create_snapshot)(db);
    else if (!strcmp(command, "scan")) scan();
    else run_own(command, a, b);
    check();
  }

  // As after a crash, which needs no handle released: what was not flushed stays in the log.
  fflush(stdout);
  _exit(0);
}
