from concurrent.futures import ThreadPoolExecutor

from relay import atomic


def test_threads_that_write_one_file_at_once_all_succeed_and_leave_a_whole_one(tmp_path):
    file, texts = tmp_path / "shared", [bytes([n]) * 1000 for n in range(100)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: atomic.write(file, text), texts))

    assert file.read_bytes() in texts and list(tmp_path.iterdir()) == [file]
