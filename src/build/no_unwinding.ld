/* Goes with no_unwinding.cpp: nothing reads the tables that the C and C++ libraries bring. */
SECTIONS {
  /DISCARD/ : { *(.eh_frame) *(.gcc_except_table .gcc_except_table.*) }
} INSERT AFTER .text;
