//go:build rocksdb

#include "shim.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <cstring>

struct shim_db {
  std::unique_ptr<rocksdb::DB> rocks;
};

static char* message(const rocksdb::Status& status) { return status.ok() ? nullptr : strdup(status.ToString().c_str()); }

// Filters and indexes stay in memory, outside the block cache, as they do by default.
char* shim_open(const char* dir, int bits_per_key, size_t cache_bytes, shim_db** out) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::HyperClockCacheOptions(cache_bytes, /*estimated_entry_charge=*/0).MakeSharedCache();
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(bits_per_key));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kLZ4Compression;
  options.create_if_missing = true;
  options.disable_auto_compactions = true;

  auto db = std::make_unique<shim_db>();
  const rocksdb::Status status = rocksdb::DB::Open(options, dir, &db->rocks);
  if (status.ok()) *out = db.release();
  return message(status);
}

void shim_close(shim_db* db) { delete db; }

char* shim_ingest(shim_db* db, const char* keys, size_t key_bytes, const char* values, const uint32_t* value_ends, size_t n) {
  const std::string path = db->rocks->GetName() + "/incoming";
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), db->rocks->GetOptions());
  rocksdb::Status status = writer.Open(path);
  for (size_t i = 0, start = 0; status.ok() && i < n; start = value_ends[i++]) {
    status = writer.Put({keys + i * key_bytes, key_bytes}, {values + start, value_ends[i] - start});
  }
  if (status.ok()) status = writer.Finish();
  rocksdb::IngestExternalFileOptions ingestion;
  ingestion.move_files = true;
  return message(status.ok() ? db->rocks->IngestExternalFile({path}, ingestion) : status);
}

// A value is pinned, not copied.
char* shim_count(shim_db* db, const char* keys, size_t key_bytes, size_t n, size_t* found) {
  rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable);
  const rocksdb::ReadOptions options;
  rocksdb::ColumnFamilyHandle* family = db->rocks->DefaultColumnFamily();
  rocksdb::PinnableSlice value;
  for (size_t i = 0; i < n; i++, value.Reset()) {
    const rocksdb::Status status = db->rocks->Get(options, family, {keys + i * key_bytes, key_bytes}, &value);
    if (!status.ok() && !status.IsNotFound()) return message(status);
    *found += status.ok();
  }
  return nullptr;
}
