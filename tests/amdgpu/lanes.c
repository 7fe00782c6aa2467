// Operations across the lanes of a wave, with all lanes on and with some off.

enum { RESULTS = 10 };

#ifndef HOST
KERNEL across(GLOBAL u32 (*out)[RESULTS], const GLOBAL u32 *in, u32 chosen) {
  u32 lane = ITEM_X, value = in[lane];
  GLOBAL u32 *results = out[lane];
  results[0] = __builtin_amdgcn_readlane(value, chosen);
  results[1] = __builtin_amdgcn_ds_bpermute(4 * (lane * 5 % 64), value);
  results[2] = __builtin_amdgcn_ds_permute(4 * (lane * 5 % 64), value);
  results[3] = __builtin_amdgcn_ds_swizzle(value, 0x1f | 3 << 10);
  results[4] = __builtin_amdgcn_update_dpp(7, value, 0x112, 15, 15, 0);  // two lanes up, in rows of 16
  results[5] = __builtin_amdgcn_mov_dpp(value + 1, 0x1b, 15, 15, 1);     // each four in reverse

  u32 sum = value;
  for (u32 step = 32; step > 0; step /= 2) sum += __builtin_amdgcn_ds_bpermute(4 * (lane ^ step), sum);
  results[6] = sum;

  // The place of each lane among those that take the branch.
  results[7] = results[8] = 0;
  if (value & 4) {
    u64 others = __builtin_amdgcn_ballot_w64(value & 8);
    results[7] = __builtin_amdgcn_mbcnt_hi(others >> 32, __builtin_amdgcn_mbcnt_lo(others, 100));
    results[8] = __builtin_amdgcn_readfirstlane(value);
  }

  // Lanes leave this loop in groups, and each keeps the count of the round in which it left.
  u32 rounds = 0;
  for (u64 waiting = -1; waiting >> lane & 1; rounds++)
    waiting &= ~__builtin_amdgcn_ballot_w64(value % 5 == __builtin_amdgcn_readfirstlane(value % 5));
  results[9] = rounds;
}

#else
REFERENCE(across) {
  u32 in[64], out[64][RESULTS] = {0}, sum = 0, before = 100, first = 0, round_of[5] = {0}, rounds = 0;
  for (int lane = 0; lane < 64; lane++) sum += in[lane] = hash(lane);
  for (int lane = 0; lane < 64; lane++) {
    u32 *results = out[lane], value = in[lane];
    results[0] = in[37];
    results[1] = in[lane * 5 % 64];
    out[lane * 5 % 64][2] = value;
    results[3] = in[lane ^ 3];
    results[4] = lane % 16 < 2 ? 7 : in[lane - 2];
    results[5] = in[lane ^ 3] + 1;
    results[6] = sum;
    if (value & 4) {
      results[7] = before;
      results[8] = first = first ? first : value;
      before += (value & 8) != 0;
    }
    if (!round_of[value % 5]) round_of[value % 5] = ++rounds;
    results[9] = round_of[value % 5];
  }
  launch("across", 64, 1, 64, 1), OUTPUT(out), INPUT(in), NUMBER(37);
}
#endif
