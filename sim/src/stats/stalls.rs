//! Where the time went: per issue slot, and per warp.

declare! {
    /// What became of one sub-core's chance to issue in one cycle. Every slot has exactly one.
    Slot {
        Issued "issued" "slots" "smsp__issue_active.sum" "An instruction issued.";
        NoWarp "no_warp" "slots" "" "The sub-core held no warp, or its slot counts for a launch that overlaps. This is not a stall.";
        WarpsStalled "warps_stalled" "slots" "" "No warp had an instruction whose dependences were met.";
        UnitBusy "unit_busy" "slots" "" "A warp was ready, but its execution unit or queue was taken.";
        ControlHeld "control_held" "slots" "" "A warp was eligible, but a read-port conflict held the Control stage.";
        ConstantMiss "constant_miss" "slots" "" "The scheduler waited for a constant operand that had missed.";
        Declined "declined" "slots" "" "A warp was eligible, but the warp scheduler chose to wait.";
    }
}

declare! {
    /// What a resident warp did in one cycle, under Nsight Compute's names. Every cycle has exactly one.
    Stall {
        Selected "selected" "warp cycles" "smsp__warps_issue_stalled_selected.sum" "The warp issued.";
        NotSelected "not_selected" "warp cycles" "smsp__warps_issue_stalled_not_selected.sum"
            "The warp was eligible, but another warp issued.";
        Wait "wait" "warp cycles" "smsp__warps_issue_stalled_wait.sum"
            "The warp's stall count, or a fixed-latency result.";
        LongScoreboard "long_scoreboard" "warp cycles" "smsp__warps_issue_stalled_long_scoreboard.sum"
            "Data from global, local or texture memory, or an mbarrier.";
        ShortScoreboard "short_scoreboard" "warp cycles" "smsp__warps_issue_stalled_short_scoreboard.sum"
            "Shared memory, a special function or another queued unit.";
        Barrier "barrier" "warp cycles" "smsp__warps_issue_stalled_barrier.sum" "The other warps of the block or cluster.";
        Gmma "gmma" "warp cycles" "smsp__warps_issue_stalled_gmma.sum"
            "The warpgroup's MMAs, their fence, or room in their queue.";
        Membar "membar" "warp cycles" "smsp__warps_issue_stalled_membar.sum" "A memory fence.";
        Sleeping "sleeping" "warp cycles" "smsp__warps_issue_stalled_sleeping.sum" "A `NANOSLEEP`.";
        NoInstruction "no_instruction" "warp cycles" "smsp__warps_issue_stalled_no_instruction.sum"
            "Fetch, or an instruction-cache miss.";
        BranchResolving "branch_resolving" "warp cycles" "smsp__warps_issue_stalled_branch_resolving.sum"
            "The target of a taken branch.";
        ImcMiss "imc_miss" "warp cycles" "smsp__warps_issue_stalled_imc_miss.sum"
            "A constant operand that missed.";
        MathPipeThrottle "math_pipe_throttle" "warp cycles" "smsp__warps_issue_stalled_math_pipe_throttle.sum"
            "A busy arithmetic unit.";
        LgThrottle "lg_throttle" "warp cycles" "smsp__warps_issue_stalled_lg_throttle.sum"
            "A full queue, with a global or local access.";
        MioThrottle "mio_throttle" "warp cycles" "smsp__warps_issue_stalled_mio_throttle.sum"
            "A full queue, with any other queued instruction.";
        DispatchStall "dispatch_stall" "warp cycles" "smsp__warps_issue_stalled_dispatch_stall.sum"
            "The warp was eligible, but the sub-core did not issue.";
        Drain "drain" "warp cycles" "smsp__warps_issue_stalled_drain.sum"
            "The warp has exited, and its last accesses are still in the LSU.";
        Misc "misc" "warp cycles" "smsp__warps_issue_stalled_misc.sum" "The warp's block is being set up, or the warp waits for registers.";
    }
}
