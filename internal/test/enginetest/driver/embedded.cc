// embedded writes a table of RocksDB 11 whose wide column has its value embedded
// as a blob. Only the C++ interface can.
//
//	embedded PATH
#include <rocksdb/sst_file_writer.h>

int main(int argc, char **argv) {
  rocksdb::Options options;
  options.db_host_id = "";
  rocksdb::SstFileWriter writer(rocksdb::EnvOptions(), options);
  rocksdb::SstFileWriterEmbeddedBlobOptions blobs;
  blobs.min_blob_size = 32;
  if (argc != 2 || !writer.OpenWithEmbeddedBlobs(argv[1], blobs).ok()) return 1;

  const std::string large(64, 'w');
  if (!writer.Put("plain", "small").ok()) return 1;
  if (!writer.PutEntity("wide", {{"column", large}}).ok()) return 1;
  return writer.Finish().ok() ? 0 : 1;
}
