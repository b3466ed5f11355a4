// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Keeps a JVM busy until it is killed. */
public class Work {
	static volatile long total;

	static long serve(int id) {
		TreeMap<String, Integer> items = new TreeMap<>();

		IntStream.range(0, 200).forEach(i -> items.merge("item " + i * id % 97, i, Integer::sum));
		return items.values().stream().filter(count -> count % 2 == 0).count();
	}

	public static void main(String[] arguments) {
		for (int id = 0;; id++)
			total += serve(id);
	}
}
