use crate::cases::{BLOCK, check, inputs, references};

#[test]
fn lanes_exchange_values() {
    let inputs = inputs(&[0, 7, 9], |bits| bits >> 32);
    let words: Vec<_> = inputs.iter().map(|own| own.map(|value| value as u32)).collect();
    check("warp", "lanes", &inputs, |name, thread| {
        let (lane, [a, b, _]) = (thread % 32, words[thread]);
        let (warp, block) =
            (&words[thread - lane..][..32], &words[thread / BLOCK * BLOCK..][..BLOCK]);
        let ballot = |holds: &dyn Fn([u32; 3]) -> bool| {
            (0..32).map(|n| u32::from(holds(warp[n])) << n).sum::<u32>()
        };
        references! { name;
            index => warp[lane / 16 * 16 + b as usize % 16][0],
            up => warp[if lane % 8 >= 3 { lane - 3 } else { lane }][0],
            down => warp[if lane + 5 < 32 { lane + 5 } else { lane }][0],
            butterfly => warp[lane ^ 9][0],
            ballot => ballot(&|[a, b, _]| a > b),
            votes => u32::from(ballot(&|[a, ..]| a % 32 == 7) != 0) + 2 * u32::from(ballot(&|[a, ..]| a % 32 == 9) == 0),
            match => ballot(&|[other, ..]| other % 4 == a % 4),
            reduce => warp.iter().map(|own| own[0]).max().unwrap(),
            among_the_odd => a % 2 * warp.iter().find(|own| own[0] % 2 == 1).map_or(0, |own| own[1]),
            block_count => block.iter().filter(|[a, b, _]| a > b).count() as u32,
            block_any => u32::from(block.iter().any(|[a, ..]| a % 256 == 7)),
        }
    });
}

#[test]
fn lanes_diverge_and_meet_again() {
    let inputs = inputs(&[0, 1, 40], |bits| bits >> 32);
    check("warp", "paths", &inputs, |name, thread| {
        let [a, b, c] = inputs[thread].map(|value| value as u32);
        let collatz = std::iter::successors(Some(a % 100), |&n| {
            Some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 })
        });
        references! { name;
            loop => collatz.take_while(|&n| n > 1 && n != 40).count() as u32,
            reconverged => u32::MAX,
            jump_table => [b / 3, b.wrapping_mul(c), b.count_ones(), b >> (c & 7), b % 1000, c.reverse_bits(), 9, 9][a as usize % 8],
            recursion => [0, 1, 1, 2, 3, 5, 8, 13][a as usize % 8],
            function_pointer => if a % 2 == 0 { b.wrapping_mul(2) } else { !b },
            constant_table => [2, 3, 5, 7, 11, 13, 17, 19][a as usize % 8],
            generic_constant => if a % 2 == 1 { [2, 3, 5, 7, 11, 13, 17, 19][b as usize % 8] } else { a },
            stack => a >> (b % 8) & 0xff,
            generic => b.wrapping_add(2 + a % 3),
        }
    });
}
