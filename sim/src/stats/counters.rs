//! The event counters.

declare! {
    /// Something that is counted over the whole chip.
    Counter {
        Cycles "cycles" "cycles" "gpc__cycles_elapsed.max"
            "Core cycles from the launch to the end of the last block, launch overhead included.";
        WarpInstructions "warp_instructions" "instructions" "smsp__inst_executed.sum"
            "Instructions issued, those with no active lane included.";
        ThreadInstructions "thread_instructions" "instructions" "smsp__thread_inst_executed_pred_on.sum"
            "Active lanes, summed over all instructions issued.";
        AluThreads "alu_threads" "instructions" ""
            "Active lanes of integer adds, logic, shifts, moves, selects and compares. A register pair counts twice.";
        FmaThreads "fma_threads" "instructions" ""
            "Active lanes of single-precision arithmetic and integer multiplies. Two singles in a pair count twice.";
        Fp16Threads "fp16_threads" "instructions" "" "Active lanes of packed half-precision arithmetic.";
        Fp64Threads "fp64_threads" "instructions" "" "Active lanes of double-precision arithmetic.";
        SpecialThreads "special_threads" "instructions" "" "Active lanes of transcendentals, bit counts and conversions.";
        ShuffleThreads "shuffle_threads" "instructions" "" "Active lanes of exchanges between lanes.";
        TensorMultiplyAdds "tensor_multiply_adds" "multiply-adds" ""
            "Multiply-adds on the tensor cores, weighted by the size of their inputs: one of 16 bits counts once.";
        Blocks "blocks" "blocks" "sm__ctas_launched.sum" "Thread blocks that ran.";
        Warps "warps" "warps" "sm__warps_launched.sum" "Warps that ran.";
        SmActiveCycles "sm_active_cycles" "cycles" "sm__cycles_active.sum"
            "Cycles in which an SM held at least one block, summed over SMs.";
        SmSharedCycles "sm_shared_cycles" "cycles" ""
            "Cycles in which an SM also held a block of an earlier launch, summed over SMs.";
        WarpCycles "warp_cycles" "warp cycles" "sm__warps_active.sum"
            "Cycles from each warp's arrival to its end. The stall reasons add up to this.";
        Barriers "barriers" "arrivals" "" "Arrivals of warps at block barriers.";
        TakenBranches "taken_branches" "instructions" ""
            "Instructions after which the warp went on elsewhere, so that its instruction buffer was emptied.";

        DependenceUpdates "dependence_updates" "entries" ""
            "Dependence counters, or registers in a scoreboard's two tables, that an issue raised. Each is lowered once too.";
        RegisterBankReads "register_bank_reads" "warp registers" "" "Register reads that used a bank's port.";
        RegisterBankWrites "register_bank_writes" "warp registers" "" "Writes to the register banks.";
        RegisterCacheReads "register_cache_reads" "warp registers" "" "Register reads that hit in the register-file cache.";
        RegisterCacheWrites "register_cache_writes" "warp registers" "" "Fills of the register-file cache.";
        ReadPortConflictCycles "read_port_conflict_cycles" "cycles" ""
            "Cycles that instructions were held in Allocate for want of a read port.";
        WritePortConflictCycles "write_port_conflict_cycles" "cycles" ""
            "Cycles that variable-latency results waited for a write port.";

        L0InstructionMisses "l0i_misses" "lines" ""
            "Lines that a fetch requested because neither L0 nor the stream buffer's head had them.";
        Prefetches "prefetches" "lines" "" "Lines of code that the instruction prefetchers requested.";
        UsefulPrefetches "useful_prefetches" "lines" "" "Prefetched lines of code that a fetch then used.";
        L1InstructionAccesses "l1i_accesses" "lines" "" "Requests to the L1 instruction and constant cache.";
        L1InstructionMisses "l1i_misses" "lines" "" "Lines that missed in the L1 instruction and constant cache, and were requested from L2.";
        FixedConstantMisses "fixed_constant_misses" "lines" "" "Lines fetched for constant operands.";
        VariableConstantMisses "variable_constant_misses" "lines" "" "Lines fetched for LDC.";

        ConstantLoads "constant_loads" "instructions" "" "LDC instructions with an active lane.";
        SharedInstructions "shared_instructions" "instructions" "" "Accesses to shared memory by a warp with an active lane.";
        SharedWavefronts "shared_wavefronts" "wavefronts" "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
            "Wavefronts of shared memory: accesses to its banks that have no conflict within them.";
        SharedBankConflicts "shared_bank_conflicts" "wavefronts" "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"
            "Wavefronts of shared memory beyond the fewest that could have moved the same words.";
        L1Instructions "l1_instructions" "instructions" "" "Global, local and texture accesses by a warp with an active lane.";
        GlobalLoadSectors "global_load_sectors" "sectors" "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
            "Sectors of global loads and asynchronous copies, after coalescing.";
        GlobalStoreSectors "global_store_sectors" "sectors" "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"
            "Sectors of global stores, after coalescing.";
        LocalLoadSectors "local_load_sectors" "sectors" "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"
            "Sectors of local loads, after coalescing.";
        LocalStoreSectors "local_store_sectors" "sectors" "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"
            "Sectors of local stores, after coalescing.";
        AtomicSectors "atomic_sectors" "sectors" "" "Sectors of global atomics and reductions, after coalescing.";
        TextureSectors "texture_sectors" "sectors" "l1tex__t_sectors_pipe_tex.sum"
            "Sectors of texture fetches and surface loads, after coalescing.";
        SurfaceStoreSectors "surface_store_sectors" "sectors" "l1tex__t_sectors_pipe_tex_mem_surface_op_st.sum"
            "Sectors of surface stores, after coalescing.";
        UnaddressedTextures "unaddressed_textures" "instructions" ""
            "Texture and surface instructions whose input has no addresses, and which so touch no cache.";
        L1DataWavefronts "l1_data_wavefronts" "wavefronts" ""
            "Wavefronts of L1's data banks that global and local accesses needed.";
        L1TagWavefronts "l1_tag_wavefronts" "wavefronts" "l1tex__t_output_wavefronts.sum"
            "Wavefronts of L1's tag banks that global and local accesses needed.";
        L1Accesses "l1_accesses" "lines" "" "Lines that L1 accepted, each once however often it was retried.";
        L1Retries "l1_retries" "cycles" ""
            "Cycles in which L1 refused a line for want of an MSHR or a network credit.";
        L1ReadHits "l1_read_hits" "sectors" ""
            "Sectors of global and local loads that L1 held or had already requested.";
        L1PendingHits "l1_pending_hits" "sectors" "" "Of L1's read hits, those on a sector that was still on its way from L2.";
        L1MergedSectors "l1_merged_sectors" "sectors" "" "Sectors of stores that left L1 as part of an earlier store.";
        L1WriteHits "l1_write_hits" "sectors" "" "Sectors of global and local stores that L1 held, in whole or in part.";
        L1Prefetches "l1_prefetches" "lines" "" "Lines that L1's data prefetcher requested from L2.";
        L1UsefulPrefetches "l1_useful_prefetches" "lines" "" "Prefetched lines that were in L1 when a load first read them.";
        L1LatePrefetches "l1_late_prefetches" "lines" "" "Prefetched lines that were still on their way when a load first read them.";
        L1UselessPrefetches "l1_useless_prefetches" "lines" "" "Prefetched lines that no load read before they left L1.";

        WarpgroupProducts "warpgroup_products" "instructions" "" "wgmma instructions, each once for its four warps.";
        WarpgroupCycles "warpgroup_cycles" "cycles" "" "Cycles in which an SM's tensor cores worked on wgmma instructions, summed over SMs.";
        WarpgroupWavefronts "warpgroup_wavefronts" "wavefronts" "" "Wavefronts in which wgmma instructions read shared memory.";
        MbarrierPhases "mbarrier_phases" "phases" "" "Phases that mbarriers completed.";
        TmaCopies "tma_copies" "copies" "" "Bulk and tensor copies, prefetches included.";
        TmaSectors "tma_sectors" "sectors" "" "Sectors of global memory that TMA copies read or wrote.";
        ClusterNetworkBytes "cluster_network_bytes" "bytes" "" "Bytes between the SMs of clusters, headers included.";

        NetworkRequests "network_requests" "requests" "" "Requests that SMs sent to L2, each for up to one line.";
        NetworkReplies "network_replies" "replies" "" "Replies and acknowledgements that SMs received.";
        L2Requests "l2_requests" "requests" "" "Requests from SMs that L2 slices accepted.";
        L2ReadSectors "l2_read_sectors" "sectors" "lts__t_sectors_op_read.sum"
            "Sectors read from L2 slices. A read that goes on to another partition counts in both.";
        L2ReadHits "l2_read_hits" "sectors" "lts__t_sectors_op_read_lookup_hit.sum"
            "Sectors read from L2 that the slice held or had already requested.";
        L2ReadMisses "l2_read_misses" "requests" "" "Reads that L2 passed on to DRAM, each for up to one line.";
        L2WriteSectors "l2_write_sectors" "sectors" "" "Sectors written to their home slice.";
        L2AtomicSectors "l2_atomic_sectors" "sectors" "" "Sectors of atomics and reductions at their home slice.";
        L2LinkSectors "l2_link_sectors" "sectors" "" "Sectors of data that crossed between L2's partitions.";

        DramReads "dram_reads" "bursts" "" "Bursts read from DRAM. A smaller read still takes one.";
        DramWrites "dram_writes" "bursts" "" "Bursts written to DRAM.";
        DramReadBytes "dram_read_bytes" "bytes" "dram__bytes_read.sum" "Bytes read from DRAM.";
        DramWriteBytes "dram_write_bytes" "bytes" "dram__bytes_write.sum"
            "Bytes written to DRAM. Dirty lines that are still in L2 at the end do not count.";
        DramActivations "dram_activations" "rows" "" "Rows that DRAM banks opened.";
        DramRowHits "dram_row_hits" "bursts" "" "Bursts that found their row open: all but the first after each activation.";
        DramAwakeCycles "dram_awake_cycles" "cycles" ""
            "Cycles in which DRAM draws its active power. They follow from the launch's mean bandwidth, and are not simulated.";
        HostBytes "host_bytes" "bytes" "" "Read from and written to the host's memory by kernels.";
    }
}
