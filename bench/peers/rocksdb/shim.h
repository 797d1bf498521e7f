// Keys and values lie end to end. A call returns NULL, or an error for the caller to free.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shim_db shim_db;

char* shim_open(const char* dir, int bits_per_key, size_t cache_bytes, shim_db** out);
void shim_close(shim_db* db);
char* shim_ingest(shim_db* db, const char* keys, size_t key_bytes, const char* values, const uint32_t* value_ends, size_t n);
char* shim_count(shim_db* db, const char* keys, size_t key_bytes, size_t n, size_t* found);

#ifdef __cplusplus
}
#endif
