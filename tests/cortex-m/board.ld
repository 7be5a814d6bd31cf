/* QEMU's micro:bit, a Cortex-M0. The program has no variables outside its stack. */
MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 256K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
ENTRY(reset)
SECTIONS {
    .text : {
        LONG(ORIGIN(ram) + LENGTH(ram))
        LONG(reset | 1)
        *(.text*)
        *(.rodata*)
    } > flash
    .data : { *(.data*) } > ram AT > flash
    .bss : { *(.bss*) } > ram
}
