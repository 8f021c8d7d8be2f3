/* What libmd's configure script would find, for any target of a release. */
#define HAVE_UNISTD_H 1
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define WORDS_BIGENDIAN 1
#endif
