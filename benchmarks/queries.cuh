// Four whole queries, on tables like those of TPC-H at scale factor 10. Dates are days, and money is cents.
#pragma once

#include <cuda/std/array>

#include "harness.cuh"

namespace bench::queries {

using money = long long;

// The lines of an order are neighbours, and both tables ascend by the order's key.
struct lines_table {
  static constexpr unsigned rows = 60'000'000;
  int* order;
  int* shipped;
  int* quantity;
  int* price;
  int* discount;
  int* tax;
  unsigned char* flag;
  unsigned char* status;
};

struct orders_table {
  static constexpr unsigned rows = lines_table::rows / 4;
  int* key;
  int* date;
  int* customer;
  unsigned char* segment;  // of each customer
};

// Query 6: one sum, of the lines that pass a filter on three columns.
struct filtered_sum {
  lines_table lines;
  money* total;

  [[nodiscard]] __device__ money of(int shipped, int discount, int quantity, std::size_t line) const {
    const bool passes = (shipped >= 731) & (shipped < 1096) & (discount >= 5) & (discount <= 7) & (quantity < 24);
    return passes ? money{lines.price[line]} * discount : 0;
  }
};

// Query 1: the six sums behind eight aggregates, for each of six groups.
struct summary {
  static constexpr int groups = 6;
  static constexpr int terms = 6;
  using sums = cuda::std::array<money, terms>;

  lines_table lines;
  sums* totals;

  __device__ static int group_of(int shipped, int flag, int status) { return shipped <= 2436 ? flag * 2 + status : -1; }

  __device__ static sums terms_of(int quantity, int price, int discount, int tax) {
    const money net = money{price} * (100 - discount);
    return {quantity, price, net, net * (100 + tax), discount, 1};
  }
};

// The sum and the count for each of about 15 million keys, from rows in random order that are left alone.
struct group_by {
  static constexpr unsigned rows = lines_table::rows;
  static constexpr int key_bits = 26;
  const unsigned* keys;
  const int* values;
  unsigned* sorted_keys;
  int* sorted_values;
  unsigned* distinct;
  money* sums;
  unsigned* counts;
  unsigned* groups;
};

// Query 3: the ten orders of one market segment with the most revenue still to ship. Ties go to the earlier.
struct top_orders {
  static constexpr int today = 1169;
  static constexpr unsigned k = 10;
  lines_table lines;
  orders_table orders;
  int* best;       // their keys
  unsigned* kept;  // this and the rest are room for intermediate results, an entry for each order
  int* keys;
  int* dates;
  unsigned* begins;
  unsigned* ends;
  money* revenue;
  bool by_hand;  // whether the peers are kernels written for this query, or CUB's algorithms

  [[nodiscard]] __device__ bool is_open(int date, int customer) const {
    return date < today && orders.segment[customer] == 1;
  }

  __device__ static money unshipped(int shipped, int price, int discount) {
    return shipped > today ? price * (100 - discount) : 0;
  }
};

}  // namespace bench::queries
