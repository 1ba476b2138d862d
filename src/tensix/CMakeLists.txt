# In the order of the processors' indices.
set(processor_mains mover.c compute.c compute.c compute.c fetcher.c)
set(shared_sources
    start.c job.c noc.c ring.c feed.c operands.c hub.c column.c
    units/dst.c units/unpack.c units/matrix.c units/vector.c units/pack.c
    ops/rows.c ops/norm.c ops/streamed.c ops/matmul.c ops/blocked.c ops/expand.c ops/elementwise.c ops/rope.c
    ops/append.c ops/gang.c ops/attend.c ops/merge.c ops/convolve.c ops/delta_rule.c ops/route.c ops/experts.c ops/emit.c)
list(TRANSFORM processor_mains PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/)
list(TRANSFORM shared_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/)
tensix_program(resident MAINS ${processor_mains} SOURCES ${shared_sources})

add_dependencies(ingot_objects resident_program)
set_source_files_properties(${resident_TABLE} TARGET_DIRECTORY ingot_objects PROPERTIES GENERATED TRUE)
target_sources(ingot_objects PRIVATE
    backend.c bare_link.c bounds.c card.c checks.c doorbell.c elf_image.c examine.c fusion.c grid.c hang.c link_sim.c link_tt.c
    link_ttsim.c loader.c pack.c parcels.c placement.c profile.c queue.c schedule.c step.c storage.c tilize.c upload.c
    driver/host_memory.c driver/kmd.c driver/mmio.c driver/power.c driver/system.c
    ${resident_TABLE})

set_source_files_properties(tilize.c TARGET_DIRECTORY ingot_objects PROPERTIES COMPILE_OPTIONS "${INGOT_VECTORISE}")

# A change to any source that decides a pack's bytes makes every older pack stale.
set(tiling_sources
    pack.c parcels.c storage.c tilize.c tilize.h protocol/tile.h protocol/weights.h
    ../format/gguf.c ../format/safetensors.c ../format/tensor.c ../format/tensor.h
    ../format/block.h ../format/codings.h ../format/grids.c ../format/half.h ../format/quantisers.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tiling_sources})
set(tiling_hash "")
foreach(source ${tiling_sources})
    file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${source} source_hash)
    string(SHA256 tiling_hash ${tiling_hash}${source_hash})
endforeach()
string(SUBSTRING ${tiling_hash} 0 16 tiling_version)
set_source_files_properties(pack.c TARGET_DIRECTORY ingot_objects
                            PROPERTIES COMPILE_DEFINITIONS TILING_VERSION=0x${tiling_version}U)
