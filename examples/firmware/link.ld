/* Where everything goes. There is no heap. `emulate` defines the origins, which differ between boards. */
ENTRY(reset)

MEMORY {
  FLASH (rx) : ORIGIN = flash_origin, LENGTH = 512K
  WEIGHTS (r) : ORIGIN = weights_origin, LENGTH = 16M
  RAM (rw) : ORIGIN = ram_origin, LENGTH = 4M
}

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.*) } > FLASH
  .rodata : {
    *(.rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    constructors_begin = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    constructors_end = .;
  } > FLASH

  /* From `lapwing export --section .weights`. */
  .weights : { *(.weights) } > WEIGHTS

  /* The stack comes first, so that an overflow faults instead of changing the arena. */
  .stack (NOLOAD) : { stack_begin = .; . += 64K; stack_end = .; } > RAM
  .data : ALIGN(4) { data_begin = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  data_source = LOADADDR(.data);
  .bss (NOLOAD) : { bss_begin = .; *(.bss .bss.* .sbss .sbss.* COMMON) . = ALIGN(4); bss_end = .; } > RAM

  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
